//! Wrong proofs must be caught, by the verifier and by the tests beside this one.

use crate::enumeration::Instance;
use crate::programs::{self, Program, saved, sizes};
use crate::replay::replay;
use crate::trace::Trace;
use bound::certificate::{Argument, Certificate, Partition, Text};
use bound::{Flaw, Options};
use count::rational;

fn proof(program: &Program) -> Certificate {
    let certificate = saved(&program.proof(&Options::default()).certificate);
    assert_eq!(certificate.verify(), Ok(()));
    certificate
}

fn mutant(program: &Program, mutate: impl FnOnce(&mut Certificate)) -> Certificate {
    let mut certificate = proof(program);
    mutate(&mut certificate);
    certificate
}

fn first(certificate: &mut Certificate) -> &mut Argument {
    &mut certificate.claims[0].arguments[0]
}

fn partition(certificate: &mut Certificate) -> &mut Partition {
    let Argument::Partition(partition) = first(certificate) else { panic!("no partition") };
    partition
}

fn assert_untrue(certificate: &Certificate, words: &str) {
    let verdict = certificate.verify();
    assert!(matches!(verdict, Err(Flaw::Untrue(what)) if what.contains(words)), "{verdict:?}");
}

#[test]
fn full_weights_on_shared_values_are_caught() {
    let program = Program::new(programs::RANK_UPDATE);
    let wrong =
        mutant(&program, |proof| partition(proof).paths.iter_mut().for_each(|path| path.weight = Text(rational(1))));
    assert_untrue(&wrong, "weights");
    assert_eq!(Instance::new(&program, &sizes(4, 6, 0)).check(&wrong), Err("a set of points has too few witnesses"));
}

#[test]
fn overlapping_arguments_are_caught() {
    let program = Program::new(programs::PRODUCT);
    let wrong = mutant(&program, |proof| proof.claims[0].arguments.extend_from_within(..));
    assert_untrue(&wrong, "disjoint");
    assert_eq!(Instance::new(&program, &sizes(2, 2, 2)).check(&wrong), Err("a value is charged twice"));
}

#[test]
fn forgetting_the_ends_of_the_walks_is_caught() {
    let program = Program::new(programs::SCALE);
    let wrong = mutant(&program, |proof| proof.claims[0].formula = proof.claims[0].formula.replace(" - (p0 + p1)", ""));
    assert!(matches!(wrong.verify(), Err(Flaw::Formula { .. })));
    let (m, n, words) = (200, 15, 16);
    let loads = replay(&Trace::literal(&program, &sizes(m, n, 0)), words as usize, &|_| Vec::new()) as i64;
    assert!(program.loads(&sizes(m, n, 0), words) as i64 <= loads && loads < m + n + m * n / words - words);
}

#[test]
fn every_side_condition_of_a_partition_is_checked() {
    type Mutation = fn(&mut Partition);
    let right = proof(&Program::new(programs::PRODUCT));
    let cases: [(&str, Mutation); 7] = [
        ("Brascamp-Lieb", |partition| partition.paths[0].exponent = Text(rational(3).recip())),
        ("never meet", |partition| partition.paths[0].projection = partition.paths[1].projection.clone()),
        ("is an edge", |partition| partition.paths[0].stops[0] = partition.domain.place.clone()),
        ("one value of its own", |partition| partition.domain.place = partition.paths[0].stops[0].clone()),
        ("mirror", |partition| partition.mirror = Some([0, 1])),
        ("ranges", |partition| partition.paths[0].partner = 9),
        ("weights", |partition| partition.paths[0].reserve = Text(rational(1))),
    ];
    for (words, mutate) in cases {
        let mut wrong = right.clone();
        mutate(partition(&mut wrong));
        assert_untrue(&wrong, words);
    }
}

#[test]
fn invented_growth_and_invented_order_are_caught() {
    let longer = |proof: &mut Certificate| {
        let Argument::Layers(layers) = first(proof) else { panic!("no layers") };
        layers.lines[0].push(0);
    };
    assert_untrue(&mutant(&Program::new(programs::JACOBI_1D), longer), "distinct");
    let slanted = |proof: &mut Certificate| {
        let Argument::Layers(layers) = first(proof) else { panic!("no layers") };
        layers.level[1] = 1;
    };
    assert_untrue(&mutant(&Program::new(programs::JACOBI_1D), slanted), "layer below");
    let without_edges_of =
        |name: &'static str| {
            move |proof: &mut Certificate| {
                let cut =
                    proof.edges.maps().unwrap().into_iter().filter(|map| {
                        [isl::Dim::In, isl::Dim::Out].iter().all(|side| map.name(*side).unwrap() == name)
                    });
                proof.edges =
                    Text(cut.fold(proof.edges.0.clone(), |rest, map| rest.subtract(&map.to_union().unwrap()).unwrap()));
                proof.claims.truncate(1);
            }
        };
    assert_untrue(&mutant(&Program::new(programs::POWER_ITERATION), without_edges_of("S1")), "reached along edges");
}

/// Without its middle, a stencil falls into two colours that two ranks compute apart.
#[test]
fn only_a_box_that_is_tied_together_is_bisected() {
    let bisected = |end: &str, middle: &str| {
        let loops = format!("for (int t = 0; t < m; t++) for (int i = 0; i < {end}; i++)");
        mutant(&Program::new(&format!("{loops}\nA[t + 1][i + 1] = A[t][i] {middle} + A[t][i + 2];")), |proof| {
            let Argument::Layers(layers) = first(proof) else { panic!("no layers") };
            layers.bisection = true;
        })
    };
    assert_eq!(bisected("n", "+ A[t][i + 1]").verify(), Ok(()));
    assert_untrue(&bisected("n", ""), "bisected");
    assert_untrue(&bisected("n - t", "+ A[t][i + 1]"), "bisected");
}

#[test]
fn a_full_weight_on_values_that_serve_two_projections_is_caught() {
    let program = Program::new(programs::SYMMETRIC_PRODUCT);
    let wrong =
        mutant(&program, |proof| partition(proof).paths.iter_mut().for_each(|path| path.weight = Text(rational(1))));
    assert_untrue(&wrong, "weights");
    assert_eq!(Instance::new(&program, &sizes(9, 6, 0)).check(&wrong), Err("a set of points has too few witnesses"));
}
