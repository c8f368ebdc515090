use_compose
echo '    command: ["sh", "-c", "echo ${INPUT%.csv}"]' >>compose.yaml
fail="docker compose config"
fix="sed -i 's/[\$]/&&/' compose.yaml && $fail"
