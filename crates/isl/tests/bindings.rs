use isl::{Ast, Error, Flow, Formula, Set, UnionMap, UnionSet, outer_band, with_budget};

#[test]
fn a_spent_budget_is_an_error_and_ends_with_its_scope() {
    let set: Set = "[n] -> { [i, j] : 0 <= i < n and 0 <= 3j < i }".parse().unwrap();
    assert_eq!(with_budget(5, || set.lexmax()).unwrap_err(), Error::Budget);
    assert_eq!(with_budget(5, || "{ [i] : 0 < i < 9 }".parse::<Set>()).unwrap_err(), Error::Budget);
    assert!(set.lexmax().is_ok());
}

#[test]
fn bad_arguments_are_errors() {
    assert!(matches!("{ [i] :".parse::<Set>(), Err(Error::Invalid(_))));
    let (line, plane): (Set, Set) = ("{ [i] }".parse().unwrap(), "{ [i, j] }".parse().unwrap());
    assert!(matches!(line.intersect(&plane), Err(Error::Invalid(_))));
}

#[test]
fn dataflow_finds_the_last_write() {
    let map = |text: &str| text.parse::<UnionMap>().unwrap();
    let (reads, writes) = (map("{ S[i] -> a[i - 2] : 0 <= i < 9 }"), map("{ S[i] -> a[i] : 0 <= i < 9 }"));
    let flow = Flow::compute(&reads, &writes, &map("{}"), &map("{ S[i] -> [i] }")).unwrap();
    assert!(flow.dependences().unwrap().is_equal(&map("{ S[i] -> S[i + 2] : 0 <= i < 7 }")).unwrap());
    assert!(flow.without_source().unwrap().is_equal(&map("{ S[i] -> a[i - 2] : 0 <= i < 2 }")).unwrap());
}

#[test]
fn a_stencil_is_skewed_into_a_band() {
    let domain: UnionSet = "[n] -> { S[t, i] : 0 <= t < n and 0 <= i < n }".parse().unwrap();
    let dependences: UnionMap = "{ S[t, i] -> S[t + 1, j] : i - 1 <= j <= i + 1 }".parse().unwrap();
    let dependences = dependences.intersect_domain(&domain).unwrap().intersect_range(&domain).unwrap();
    let band = outer_band(&domain, &dependences, &"{ : }".parse().unwrap()).unwrap().unwrap();
    let wanted: UnionMap = "{ S[t, i] -> [t, t + i] }".parse().unwrap();
    assert!(band.intersect_domain(&domain).unwrap().is_equal(&wanted.intersect_domain(&domain).unwrap()).unwrap());
}

#[test]
fn loops_and_formulas_come_back_as_values() {
    let anything: Set = "{ : }".parse().unwrap();
    let scan = Ast::scan(&"[n] -> { S[i] -> [i] : 0 <= i < n and i mod 3 = 0 }".parse().unwrap(), &anything).unwrap();
    assert!(matches!(scan, Ast::For { step: 3, .. }), "{scan:?}");
    let half = Formula::of_function(&"[n] -> { [(floor(n / 2))] }".parse().unwrap(), &anything).unwrap();
    assert_eq!(half.evaluate(&|_| Some(-7)), Some(-4));
    let odd = Formula::of_set(&"[n] -> { : n mod 2 = 1 }".parse().unwrap(), &anything).unwrap();
    assert_eq!((odd.evaluate(&|_| Some(-7)), odd.evaluate(&|_| Some(4))), (Some(1), Some(0)));
}
