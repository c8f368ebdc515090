need cmake make
mkdir ../old
printf 'cmake_minimum_required(VERSION 3.16)\nproject(%s NONE)\n' "$PROJECT" >../old/CMakeLists.txt
cmake -S ../old -B ../old/build
mv ../old/* .
fail="cmake -S . -B build"
fix="cmake -S . -B build-new"
