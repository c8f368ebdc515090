use_compose
printf '    depends_on: [db]\n  db:\n    image: db\n    profiles: [storage]\n' >>compose.yaml
fail="docker compose config"
fix="docker compose --profile storage config"
