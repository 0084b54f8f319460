//! Unions of an interval and a strided set, which isl's own coalescing can get wrong, against their points.

use isl::{Ast, Formula, Map, Set};
use std::collections::BTreeMap;

const SIZES: std::ops::Range<i64> = 0..12;

/// The points from 0 to `n` that lie in an interval or on a stride.
#[derive(Clone, Copy, Debug)]
struct Union {
    first: i64,
    last: i64,
    stride: i64,
    offset: i64,
}

impl Union {
    fn all() -> impl Iterator<Item = Union> {
        let intervals = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 3), (1, 4)].into_iter();
        let strides = [(2, 0), (2, 1), (3, 0), (3, 1), (4, 2)];
        intervals.flat_map(move |(first, last)| strides.map(|(stride, offset)| Union { first, last, stride, offset }))
    }

    fn set(self, head: &str) -> Set {
        let Union { first, last, stride, offset } = self;
        let [a, b] = [format!("{first} <= i <= {last}"), format!("i mod {stride} = {offset}")]
            .map(|condition| format!("{head} : 0 <= i <= n and {condition} }}").parse::<Set>().unwrap());
        a.union(&b).unwrap()
    }

    fn points(self, n: i64) -> Vec<i64> {
        (0..=n).filter(|i| (self.first..=self.last).contains(i) || i % self.stride == self.offset).collect()
    }
}

fn run(ast: &Ast, values: &mut BTreeMap<String, i64>, visited: &mut Vec<i64>) {
    let value = |formula: &Formula, values: &BTreeMap<String, i64>| formula.evaluate(&|name| values.get(name).copied());
    match ast {
        Ast::Block(parts) => parts.iter().for_each(|part| run(part, values, visited)),
        Ast::Visit { coordinates, .. } => visited.push(value(&coordinates[0], values).unwrap()),
        Ast::If { condition, then, otherwise } => {
            let side = if value(condition, values).unwrap() != 0 { Some(then) } else { otherwise.as_ref() };
            side.into_iter().for_each(|side| run(side, values, visited));
        }
        Ast::Let { counter, value: only, body } => {
            values.insert(counter.clone(), value(only, values).unwrap());
            run(body, values, visited);
        }
        Ast::For { counter, start, condition, step, body } => {
            values.insert(counter.clone(), value(start, values).unwrap());
            while value(condition, values).unwrap() != 0 {
                run(body, values, visited);
                *values.get_mut(counter).unwrap() += step;
            }
        }
    }
}

#[test]
fn coalescing_changes_neither_the_result_nor_the_original() {
    for union in Union::all() {
        let set = || union.set("[n] -> { S[i]");
        let (original, map) = (set(), set().identity().unwrap());
        let results = [
            original.coalesce().unwrap(),
            map.coalesce().unwrap().range().unwrap(),
            map.to_union().unwrap().coalesce().unwrap().maps().unwrap()[0].range().unwrap(),
            original.to_union().unwrap().coalesce().unwrap().sets().unwrap().remove(0),
            map.range().unwrap(),
            original,
        ];
        assert!(results.iter().all(|result| result.is_equal(&set()).unwrap()), "{union:?}: {results:?}");
    }
}

#[test]
fn loops_visit_just_the_points() {
    let (order, anywhere): (Map, Set) = ("{ S[i] -> [i] }".parse().unwrap(), "[n] -> { : }".parse().unwrap());
    for union in Union::all() {
        let schedule = order.intersect_domain(&union.set("[n] -> { S[i]")).unwrap().to_union().unwrap();
        let ast = Ast::scan(&schedule, &anywhere).unwrap();
        for n in SIZES {
            let mut visited = Vec::new();
            run(&ast, &mut BTreeMap::from([("n".into(), n)]), &mut visited);
            assert_eq!(visited, union.points(n), "{union:?}");
        }
    }
}

#[test]
fn tests_hold_for_just_the_points() {
    for union in Union::all() {
        let test = Formula::of_set(&union.set("[n, i] -> {"), &"{ : }".parse().unwrap()).unwrap();
        for n in SIZES {
            let holds = |&i: &i64| test.evaluate(&|name| Some(if name == "n" { n } else { i })) != Some(0);
            assert_eq!(Vec::from_iter((-2..n + 3).filter(holds)), union.points(n), "{union:?}");
        }
    }
}
