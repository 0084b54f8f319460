//! `stayput fc`, and the other commands on Fortran.

use crate::support::Folder;
use crate::{ANSWER, HEADER, SCALE, assert_parallel};

const SIZES: &str = "\
module sizes
  integer, parameter :: wp = kind(1d0), factor = 2
  real(wp) :: from(0:999)
end module
";

/// Its region begins on line 6.
const SCALING: &str = "\
module scaling
  use sizes
contains
  subroutine scale(to)
    real(wp) :: to(0:)
!$pragma scop
    do i = 0, size(to) - 1
      to(i) = factor * from(i) + i
    end do
!$pragma endscop
  end subroutine
end module
";

/// Prints [`ANSWER`].
const MAIN: &str = "\
program main
  use scaling
  real(wp) :: b(1000)
  from(999) = 3
  call scale(b)
  print '(i0)', nint(b(1000))
end program
";

const MAKEFILE: &str = "\
FFLAGS = -O2 -Wall -Werror -std=f2008 -Jmodules
program: main.o libscaling.a ; $(FC) main.o -L. -lscaling -o $@
libscaling.a: sizes.o scaling.o ; $(AR) rcs $@ $^
%.o: %.f90 ; mkdir -p modules && $(FC) $(FFLAGS) -c $<
scaling.o: sizes.o
main.o: scaling.o
";

const CMAKE_LISTS: &str = "\
cmake_minimum_required(VERSION 3.19)
project(scale Fortran)
add_library(scaling SHARED scaling.f90 sizes.f90)
add_executable(program main.f90)
target_link_libraries(program scaling)
";

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("sizes.f90", SIZES).write("scaling.f90", SCALING).write("main.f90", MAIN);
    folder.write("whole.f90", [SIZES, SCALING, MAIN].concat());
    folder
}

#[test]
fn make_reads_modules_of_other_files_and_rebuilds() {
    let (folder, make) = (project(), "make -s FC='stayput fc --mpi'");
    folder.write("Makefile", MAKEFILE).shell(make).succeeds_silently();
    assert_parallel(&folder, "program", 3, ANSWER);
    folder.shell(&format!("sed -i 's/factor = 2/factor = 4/' sizes.f90; {make}")).succeeds_silently();
    assert_parallel(&folder, "program", 1, "1011\n");
}

#[test]
fn cmake_builds_a_shared_library() {
    let folder = project();
    let script = "FC='stayput fc' cmake -S . -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build";
    assert_eq!(folder.write("CMakeLists.txt", CMAKE_LISTS).shell(script).succeeds().err, "");
    assert_parallel(&folder, "build/program", 1, ANSWER);
}

#[test]
fn a_mixed_program_has_one_runtime() {
    let interface = "interface; subroutine in_c(n, to, from) bind(c); integer, value :: n; real(8) to(*), from(*)\n\
                     end subroutine; end interface\n  from(999)";
    let main = MAIN.replacen("from(999)", interface, 1).replace("print", "call in_c(1000, from, b); b = from; print");
    let folder = project();
    folder.write("main.f90", main).write("scale.c", SCALE).write("scale.h", HEADER);
    let script = "stayput cc --mpi -DNAME=in_c -c scale.c; stayput fc --mpi sizes.f90 scaling.f90 main.f90 scale.o";
    folder.shell(script).succeeds_silently();
    let (done, report) = folder.launch(&folder.path("a.out"), 2, "STAYPUT_FORCE=1", "");
    assert_eq!(done.succeeds().out, "3009\n");
    assert_eq!(report.regions.iter().filter(|region| region.messages > 0).count(), 2, "{report:?}");
}

#[test]
fn an_emitted_pair_builds_without_stayput() {
    let folder = project();
    folder.shell("stayput emit whole.f90 -o out.c; gfortran -fopenmp out.f90 out.c -o out").succeeds_silently();
    assert_parallel(&folder, "out", 1, ANSWER);
}

#[test]
fn commands_speak_in_fortrans_names_and_leave_no_files() {
    let folder = project();
    let before = folder.names();
    let checked = folder.shell("stayput check whole.f90 --threads 2").succeeds();
    assert_eq!(checked.out, ANSWER);
    assert!(folder.shell("stayput explain whole.f90").succeeds().out.contains("whole.f90:10"));
    assert!(folder.shell("stayput bound whole.f90").succeeds().out.contains("size(to,1)"));
    assert_eq!(folder.names(), before);
}

#[test]
fn check_names_an_element_as_the_source_does() {
    let folder = Folder::new();
    let source =
        "real :: a(-1:30,5:9) = 0\na(7,8) = 1\n!$pragma scop\na = 2 * a\n!$pragma endscop\nprint *, sum(a)\nend\n";
    // A compiler that changes the user's code, and not the kernel.
    let faulty =
        "for word; do case $word in /*/grid.f90) sed -i 's/2 . a/3 * a/' $word; esac; done; exec gfortran \"$@\"";
    folder.write("grid.f90", source).write("faulty", faulty);
    folder.shell("STAYPUT_FC='sh faulty' stayput check grid.f90").fails_saying("first at a(7,8)");
}

#[test]
#[ignore = "slow"]
fn explain_names_a_layout_that_moves_less() {
    let folder = Folder::new();
    let explain = |format: &str| {
        folder.write("library.f90", INHERITING.replace("INHERIT a", &format!("DISTRIBUTE a{format}")));
        folder.shell("stayput explain library.f90 --ranks 4 --param n=24 --param m=40").succeeds().out
    };
    let said = explain("(*,CYCLIC(3))");
    assert!(said.contains("2.50 kB") && said.contains("`a(BLOCK,*)` on 4 ranks would send 0 B"), "{said}");
    assert!(!explain("(BLOCK,*)").contains("would send 0 B"));
}

#[test]
fn an_error_gets_gfortrans_own_message() {
    let folder = project();
    folder.write("whole.f90", [SIZES, &SCALING.replace("+ i", "+ (i"), MAIN].concat());
    let [plain, ours] = ["gfortran", "stayput fc"].map(|compiler| folder.shell(&format!("{compiler} whole.f90")));
    assert_eq!((ours.code, &ours.err), (plain.code, &plain.err));
    ours.fails_saying("Error");
}

#[test]
fn misplaced_markers_and_malformed_directives_are_errors_with_their_line() {
    let folder = project();
    for (from, to, words) in [
        ("!$pragma endscop\n", "", "has no `!$pragma endscop`"),
        ("    end do\n!$pragma endscop\n", "!$pragma endscop\n    end do\n", "whole executable statements"),
        ("!$pragma scop", "!HPF$ DISTRIBUTE to(BLOK)\n!$pragma scop", "`blok` is none of BLOCK, CYCLIC and `*`"),
        ("!$pragma scop", "!HPF$ DISTRIBUTE to(*, BLOCK)\n!$pragma scop", "`to` has rank 1, and not 2"),
        ("!$pragma scop", "!HPF$ ALIGN to(i) from(i)\n!$pragma scop", "WITH must come before `from(i)`"),
        ("!$pragma scop", "!HPF$ DISTRIBUTE to(CYCLIC(4+))\n!$pragma scop", "`4+` is no integer expression"),
    ] {
        folder.write("bad.f90", [SIZES, &SCALING.replace(from, to)].concat());
        folder.shell("stayput fc -c bad.f90").fails_saying(words).fails_saying("bad.f90:10");
    }
}

#[test]
fn an_unsupported_directive_is_named_and_ignored() {
    let folder = project();
    folder.write("whole.f90", folder.read("whole.f90").replace("!$pragma scop", "!HPF$ DYNAMIC to\n!$pragma scop"));
    let built = folder.shell("stayput fc whole.f90").succeeds();
    assert_eq!(built.err, "whole.f90:10: remark: the HPF directive DYNAMIC is ignored\n");
    assert_parallel(&folder, "a.out", 1, ANSWER);
}

#[test]
fn a_build_that_tests_bounds_keeps_its_loops() {
    let built = project().shell("stayput fc -fcheck=bounds whole.f90; ./a.out").succeeds();
    assert_eq!((built.out.as_str(), built.err.lines().count()), (ANSWER, 1));
    assert!(built.err.contains("does not model what `-fcheck=bounds` changes"), "{built:?}");
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let (folder, clean) = (project(), [SIZES, SCALING, MAIN].concat());
    let emit = |text: &str| {
        folder.write("whole.f90", text).shell("stayput emit whole.f90 -o out.c").succeeds_silently();
        let kernels = folder.read("out.c");
        let statements = kernels.lines().filter(|line| line.contains("to[") && line.contains("from["));
        statements.map(String::from).collect::<Vec<_>>()
    };
    let wanted = emit(&clean);
    assert!(!wanted.is_empty());
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace("    ", "\t").to_uppercase(),
        clean.replace("factor * from", "fac&  ! é\n\n ! between\n  &tor * &\n from").trim_end().into(),
    ] {
        assert_eq!(emit(&text), wanted, "{text}");
    }
}

/// The program reads which array to pass. Each of the 40 columns has 24 rows.
const INHERITING: &str = "\
subroutine eliminate(a, n, m)
  real(8) :: a(n,m)
!HPF$ INHERIT a
  do j = 2, m
    a(:,j) = a(:,j) - a(:,j-1)
  end do
end subroutine
";

const DISTRIBUTING: &str = "\
real(8), dimension(24,40) :: blocks = 1, rounds = 1, shifted = 1, rows = 1
!HPF$ TEMPLATE long(100)
!HPF$ DISTRIBUTE blocks(*,BLOCK)
!HPF$ DISTRIBUTE rounds(*,CYCLIC(3))
!HPF$ DISTRIBUTE long(BLOCK)
!HPF$ ALIGN shifted(*,j) WITH long(j+11)
!HPF$ DISTRIBUTE rows(BLOCK,*)
interface
  subroutine eliminate(a, n, m)
    real(8) :: a(n,m)
!HPF$ INHERIT a
  end subroutine
end interface
character(9) :: which
call get_command_argument(1, which)
if (which == 'blocks') call eliminate(blocks, 24, 40)
if (which == 'rounds') call eliminate(rounds, 24, 40)
if (which == 'section') call eliminate(rounds(:,2:7), 24, 6)
if (which == 'shifted') call eliminate(shifted, 24, 40)
if (which == 'rows') call eliminate(rows, 24, 40)
end
block data
  common c(9)
!HPF$ DISTRIBUTE c(BLOCK)
end
";

#[test]
fn one_column_crosses_each_boundary_of_an_inherited_layout() {
    let folder = Folder::new();
    folder.write("library.f90", INHERITING).write("main.f90", DISTRIBUTING);
    folder.shell("stayput fc --mpi -c library.f90; stayput fc --mpi main.f90 library.o").succeeds_silently();
    for (which, boundaries) in [("blocks", 3), ("rounds", 13), ("section", 2), ("shifted", 2), ("rows", 0)] {
        let settings = "STAYPUT_FORCE=1 OMP_NUM_THREADS=1 STAYPUT_GRAIN=8";
        let (done, report) = folder.launch(&folder.path("a.out"), 4, settings, which);
        done.succeeds();
        assert!(report.ran_in_parallel(), "{which}");
        assert_eq!(report.regions[0].bytes.inside, boundaries * 24 * 8, "{which}");
    }
}

#[test]
fn a_layout_that_is_not_followed_gets_a_remark() {
    let folder = Folder::new();
    for (directive, words) in [
        ("DISTRIBUTE a(CYCLIC,CYCLIC)", "its dimension 1 is cut into one block for each rank"),
        ("ALIGN a WITH a", "its alignments lead in a circle"),
        ("TEMPLATE t(2*m)\n!HPF$ DISTRIBUTE t(BLOCK)\n!HPF$ ALIGN a(*,j) WITH t(2*j)", "`2*j` has another stride"),
    ] {
        folder.write("library.f90", INHERITING.replace("INHERIT a", directive));
        let built = folder.shell("stayput emit --mpi --remarks library.f90 -o out.c").succeeds();
        assert!(built.err.contains(words), "{built:?}");
    }
}

#[test]
fn the_same_command_gives_the_same_bytes() {
    let folder = Folder::new();
    let once = "mkdir out; stayput emit whole.f90 -o out/one.c; stayput emit whole.f90 -o out/folder/
                stayput fc -g -c whole.f90 -o out/whole.o; stayput fc --auto -O1 unmarked.f90 -o out/program; rm *.mod";
    let whole = [SIZES, SCALING, MAIN].concat();
    folder.write("whole.f90", &whole).write("unmarked.f90", whole.replace("!$pragma", "!"));
    folder.shell(&format!("{once}; mv out first; {once}; diff -r first out")).succeeds_silently();
    assert!(folder.read("out/one.f90").contains("call stayput_"));
}
