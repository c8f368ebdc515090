need python3
cat >"$FILE.py" <<'SCRIPT'
import multiprocessing
worker = multiprocessing.get_context("spawn").Process(target=print)
worker.start(); worker.join(); raise SystemExit(worker.exitcode)
SCRIPT
fail="python3 $FILE.py"
fix="sed -i '3s/^/if __name__ == \"__main__\":\\n    /' $FILE.py && $fail"
