# Ten planted bugs in ten tests, all behind the same wrappers. With cuguard installed in PREFIX:
#   cmake -S samples/gate -B gate -DCMAKE_PREFIX_PATH=PREFIX && cmake --build gate
#   CUGUARD_OPTIONS=log_json=$PWD/new.jsonl ctest --test-dir gate
#   cuguard report [--baseline old.jsonl] new.jsonl
cmake_minimum_required(VERSION 3.18)
project(gate CXX)

find_package(CUDAToolkit REQUIRED)
find_package(GTest REQUIRED)
find_package(cuguard REQUIRED)

add_executable(gate device.cpp tests.cpp)
target_compile_options(gate PRIVATE -g)
target_link_libraries(gate cuguard::cuguard CUDA::cudart GTest::Main)

enable_testing()
include(GoogleTest)
gtest_add_tests(TARGET gate)
