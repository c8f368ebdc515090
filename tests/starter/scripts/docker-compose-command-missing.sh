use_compose
only_on_path docker
fail="docker-compose config"
fix="docker compose config"
