"""Finding records: analysis, the index, ranking, the verdict and their evaluation."""
