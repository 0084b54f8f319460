//! Setting `CC` is all that a Make or a CMake project needs.

use crate::{ANSWER, assert_parallel, project};

const MAKEFILE: &str = "\
CFLAGS = -O2 -Wall -Wextra -Werror -fPIC -MMD
all: static shared
libscale.a: scale.o ; $(AR) rcs $@ $^
libscale-shared.so: scale.o ; $(CC) -shared $^ -o $@
static: main.o libscale.a ; $(CC) main.o -L. -lscale -o $@
shared: main.o libscale-shared.so ; $(CC) main.o -L. -lscale-shared -Wl,-rpath,$(CURDIR) -o $@
-include *.d
";

const CMAKE_LISTS: &str = "\
cmake_minimum_required(VERSION 3.19)
project(scale C)
foreach(kind STATIC SHARED)
  add_library(scale_${kind} ${kind} scale.c)
  add_executable(${kind} main.c)
  target_link_libraries(${kind} scale_${kind})
endforeach()
";

#[test]
#[ignore = "slow"]
fn make_builds_libraries_and_rebuilds_after_a_header_changes() {
    for (compiler, ranks) in [("stayput cc", 1), ("stayput cc --mpi", 3)] {
        let (folder, make) = (project(), format!("make -s -j3 CC='{compiler}'"));
        folder.write("Makefile", MAKEFILE).shell(&make).succeeds_silently();
        assert_parallel(&folder, "static", ranks, ANSWER);
        assert_parallel(&folder, "shared", ranks, ANSWER);
        folder.shell(&format!("sed -i 's/FACTOR 2/FACTOR 4/' scale.h; {make} static")).succeeds_silently();
        assert_parallel(&folder, "static", ranks, "1011\n");
    }
}

#[test]
fn cmake_builds_libraries() {
    let folder = project();
    let script = "CC='stayput cc' cmake -S . -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build -j 2";
    assert_eq!(folder.write("CMakeLists.txt", CMAKE_LISTS).shell(script).succeeds().err, "");
    assert_parallel(&folder, "build/STATIC", 1, ANSWER);
    assert_parallel(&folder, "build/SHARED", 1, ANSWER);
}
