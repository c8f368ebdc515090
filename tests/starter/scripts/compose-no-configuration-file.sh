use_compose
mkdir deploy
mv compose.yaml deploy/compose.dev.yaml
fail="docker compose config"
fix="docker compose -f deploy/compose.dev.yaml config"
