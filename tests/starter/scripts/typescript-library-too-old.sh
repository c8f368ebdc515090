tsconfig
echo 'export const found = ["a"].includes("a");' >"$FILE.ts"
fail="tsc -p . --noEmit"
fix="sed -i s/es5/es2016/ tsconfig.json && $fail"
