"""What agents observed: events, their exchange, and the views folded from them."""
