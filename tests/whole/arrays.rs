//! Random statements on sections of Fortran's arrays, which now and then read what they write elsewhere.

use crate::case::Dice;

/// Subscripts of `m` by `n` elements of a grid, and of `n` elements of the vector.
const ROWS: [&str; 5] = ["2:m+1", "2:m+1", "1:m", ":m-1", "m+1:2:-1"];
const COLUMNS: [&str; 7] = ["2:n+1", "2:n+1", "2:n+1", "3:n+2", ":n-1", "n+1:2:-1", "2+flag:n+1+flag"];
const RUNS: [&str; 6] = ["V(:n-1)", "V(1:n)", "V(40:39+3*n:3)", "V(2*n:1:-2)", "A(3,2:n+1)", "B(2:n+1,3)"];

fn section(dice: &mut Dice, is_grid: bool) -> String {
    match is_grid {
        true => format!("{}({},{})", dice.pick(&['A', 'B', 'C']), dice.pick(&ROWS), dice.pick(&COLUMNS)),
        false => dice.pick(&RUNS).into(),
    }
}

fn statement(dice: &mut Dice) -> String {
    let is_grid = dice.chance(0.7);
    let [target, a, b] = [(); 3].map(|()| section(dice, is_grid));
    let scalar = dice.pick(&["quarter", "quarter", "half*A(3,5)", "half*slow(half, 1)", "half*maxval(V(:9))"]);
    let set = format!("{target} = half*{} &\n    + {scalar}*sqrt({b})", dice.pick(&[&target, &a]));
    match dice.below(8) {
        0 => format!("where ({a} > half) &\n  {set}"),
        1 => format!("where ({a} > half)\n  {set}\nelsewhere\n  {b} = half*{target}\nend where"),
        2 => format!("if (flag > 0) {set}"),
        3 => format!("call relax({target}, half*{a})"),
        4 => {
            let [to, from, tested] = [(); 3].map(|()| dice.pick(&['A', 'B', 'C']));
            let [read, test] = [(); 2].map(|()| dice.pick(&["J,L", "J,L", "J-1,L", "J,L-1", "L,J"]));
            format!("forall (J = 2:m+1, L = 2:n+1, {tested}({test}) > half) {to}(J,L) = half*{from}({read})")
        }
        _ => set,
    }
}

pub fn array_statements(seed: u64) -> String {
    let mut dice = Dice::new(!seed);
    (0..dice.below(4)).map(|_| statement(&mut dice) + "\n").collect()
}
