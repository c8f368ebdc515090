use_compose
printf '    env_file: app.env\n    ports: ["${APP_PORT:?}:80"]\n' >>compose.yaml
echo "APP_PORT=$PORT" >app.env
fail="docker compose config"
fix="docker compose --env-file app.env config"
