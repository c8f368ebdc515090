use_compose
echo '    env_file: .env' >>compose.yaml
echo "APP_PORT=$PORT" >.env.example
fail="docker compose config"
fix="cp -n .env.example .env && $fail"
