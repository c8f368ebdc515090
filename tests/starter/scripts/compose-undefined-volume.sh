use_compose
mkdir data
echo '    volumes: ["data:/data"]' >>compose.yaml
fail="docker compose config"
fix="sed -i 's|\"data:|\"./data:|' compose.yaml && $fail"
