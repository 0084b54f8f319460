//! Holds counts and sums against plain enumeration.

use count::{Atom, Polynomial, Values, rational};
use rand::{Rng, SeedableRng};

fn sizes(n: i64, m: i64) -> Values {
    Values::from([("n".to_string(), n), ("m".to_string(), m)])
}

/// Sums `x * x * y + n` and 1 over the points of `[x, y, z]` in a box that satisfy `member`, both ways.
fn check(constraints: &str, member: &dyn Fn([i64; 5]) -> bool) -> usize {
    let text = format!("[n, m] -> {{ [x, y, z] : -3 <= x, y, z <= 6 and ({constraints}) }}");
    let set: isl::Set = text.parse().unwrap();
    let [x, y] = [0, 1].map(|position| Polynomial::from(Atom::Dimension(position)));
    let weighted = count::sum(&set, &(&(&x.pow(2) * &y) + &Polynomial::parameter("n"))).unwrap();
    let plain = count::points(&set).unwrap();
    let mut visited = 0;
    for (n, m) in [(-2, 3), (0, 0), (1, 4), (3, 2), (5, 5), (8, -1), (7, 11)] {
        let all = (0..1000).map(|index| [index / 100 - 3, index / 10 % 10 - 3, index % 10 - 3, n, m]);
        let points: Vec<_> = all.filter(|&point| member(point)).collect();
        let sum = points.iter().map(|[x, y, ..]| x * x * y + n).sum();
        assert_eq!(plain.evaluate(&sizes(n, m)), Some(rational(points.len() as i64)), "{text} at {n}, {m}");
        assert_eq!(weighted.evaluate(&sizes(n, m)), Some(rational(sum)), "{text} at {n}, {m}");
        visited += points.len();
    }
    visited
}

#[test]
fn random_sets_agree_with_enumeration() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut inhabited = 0;
    for _ in 0..40 {
        let mut row = || -> ([i64; 5], i64, u8) {
            let coefficients = [(); 5].map(|()| [0, 0, 0, 0, 0, 0, 1, 1, -1, -1, 2, -3][random.random_range(0..12)]);
            (coefficients, random.random_range(-3..6), random.random_range(0..6))
        };
        let rows = [row(), row(), row()];
        let [a, b, c] = rows.map(|([x, y, z, n, m], constant, kind)| {
            let sum = format!("{x}*x + {y}*y + {z}*z + {n}*n + {m}*m + {constant}").replace("+ -", "- ");
            match kind {
                0 => format!("{sum} = 0"),
                1 => format!("({sum}) mod 3 = 1"),
                _ => format!("{sum} >= 0"),
            }
        });
        let member = |point: [i64; 5]| {
            let [a, b, c] = rows.map(|(coefficients, constant, kind)| {
                let sum = constant + coefficients.iter().zip(point).map(|(a, b)| a * b).sum::<i64>();
                [sum == 0, sum.rem_euclid(3) == 1].get(usize::from(kind)).copied().unwrap_or(sum >= 0)
            });
            a && (b || c)
        };
        inhabited += usize::from(check(&format!("{a} and ({b} or {c})"), &member) > 0);
    }
    assert!(inhabited > 30, "only {inhabited} sets had points");
}

#[test]
fn existential_variables_count_once() {
    let member = |[x, y, z, n, _]: [i64; 5]| y == z && (0..=n).any(|a| (0..=n).any(|b| x == 2 * a + 3 * b));
    assert!(check("y = z and exists a, b : 0 <= a, b <= n and x = 2a + 3b", &member) > 0);
    assert!(check("6x + 10y + 15z = n", &|[x, y, z, n, _]| 6 * x + 10 * y + 15 * z == n) > 0);
}

#[test]
fn pieces_are_disjoint_and_agree_with_the_terms() {
    let set = "[n, m] -> { [i, j] : 0 <= i < n and 0 <= 2j <= i and j < m }".parse().unwrap();
    let total = count::points(&set).unwrap();
    let pieces = total.pieces().unwrap();
    for (n, m) in (-1..9).flat_map(|n| (-1..6).map(move |m| (n, m))) {
        let (values, expected) = (sizes(n, m), rational((0..n).map(|i| (i / 2 + 1).min(m).max(0)).sum()));
        let applying: Vec<_> = pieces.iter().filter(|piece| piece.applies(&values).unwrap()).collect();
        assert!(applying.len() <= 1);
        assert_eq!(applying.first().map_or(rational(0), |piece| piece.value.evaluate(&values).unwrap()), expected);
        let piece = total.piece_at(&values).unwrap();
        for other in [values, sizes(n + 1, m), sizes(n + 4, m + 1)] {
            if piece.applies(&other).unwrap() {
                assert_eq!(piece.value.evaluate(&other), total.evaluate(&other));
            }
        }
    }
}

#[test]
fn familiar_sets_have_familiar_formulas() {
    let formula =
        |text: &str| count::points(&text.parse().unwrap()).unwrap().piece_at(&sizes(99, 50)).unwrap().to_string();
    assert_eq!(formula("[n] -> { [i, j, k] : 0 <= k < j < i < n }"), "n**3/6 - n**2/2 + n/3 if n >= 3");
    assert_eq!(formula("[n] -> { [i] : 0 <= i <= n and i mod 2 = 0 }"), "floor(n/2) + 1 if n >= 0");
    assert_eq!(formula("{ [i, j] : 0 <= i, j < 3000000000 }"), "9000000000000000000");
    assert_eq!(formula("{ [] }"), "1");
    let by_parity = "[n] -> { [i, i mod 2, j] : 0 <= j < i < n and (i mod 2 = 0 or j >= 0) }";
    assert!(formula(by_parity).starts_with("n**2/2 - n/2 if"), "{}", formula(by_parity));
}

#[test]
fn what_cannot_be_counted_is_an_error() {
    assert!(count::points(&"[n] -> { [i] : i >= n }".parse().unwrap()).is_err());
    let square: isl::Set = "[n] -> { [i, j] : 0 <= i, j < n }".parse().unwrap();
    assert!(count::sum(&square, &Atom::Dimension(2).into()).is_err());
    assert_eq!(isl::with_budget(10, || count::points(&square)), Err(isl::Error::Budget));
    assert_eq!(count::points(&square).unwrap().evaluate(&Values::new()), None);
}
