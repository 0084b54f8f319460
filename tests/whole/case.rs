//! One random hot loop, in neither language.
//!
//! Its expressions are spelled as both C and Fortran can read them, with capitals for what each language spells in its own
//! way. Subscripts count from 0, and the first is the one that is contiguous.
//!
//! | names | are |
//! |---|---|
//! | `A`, `B`, `C` | grids of [`SIDE`] by [`SIDE`] reals |
//! | `V`, `P` | a long vector of reals, and one of subscripts |
//! | `W`, `T`, `K` | a row, a real and an integer, mostly for scratch |
//! | `R`, `S` | a real and an integer, mostly for reductions |
//! | `H` | a row of integers, for counts |
//! | `U`, `X` | a row and a real of which each procedure has its own |
//! | `I`, `J` | the counters of the hot loop and of those within it, from 2 to `n + 1` and to `m + 1` |

use crate::steps::{Step, hot_loop};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const SIDE: usize = 24;
pub const LONG: usize = 400;

pub struct Dice(ChaCha8Rng);

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Grid,
    Reals(usize),
    Subscripts,
    Counts,
    Real,
    Integer,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    /// Callees get it as an argument. So does the hot procedure, unless it is scratch or a scalar.
    Passed,
    /// A global variable, or a member of a `COMMON` block.
    Global,
    /// A member of a global record.
    Record,
    /// A global pointer, or an allocatable array of a module. A scalar is a variable of a module.
    Heap,
}

pub struct Variable {
    pub name: char,
    pub shape: Shape,
    pub home: Home,
    /// The program reads it after the loop.
    pub is_live: bool,
}

/// One call of the hot procedure.
pub struct Call {
    pub n: usize,
    pub m: usize,
    pub flag: usize,
    /// Where in one pool each grid begins, if the language lets them overlap. The first call's never do.
    pub offsets: [usize; 3],
    /// `P` has each subscript twice, and so has the table of the rows of `A`.
    pub has_duplicates: bool,
}

pub struct Case {
    pub seed: u64,
    pub variables: Vec<Variable>,
    pub body: Vec<Step>,
    pub calls: Vec<Call>,
    /// `U` and `X` of the callees are static.
    pub saves: bool,
    /// For the choices that only one language has.
    pub style: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).unwrap().clone()
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit)
    }
}

impl Variable {
    /// Whether the hot procedure declares it.
    pub fn is_local(&self) -> bool {
        self.home == Home::Passed && !matches!(self.name, 'A'..='C' | 'V' | 'P' | 'H')
    }

    pub fn length(&self) -> usize {
        match self.shape {
            Shape::Grid => SIDE * SIDE,
            Shape::Reals(length) => length,
            Shape::Subscripts | Shape::Counts => SIDE,
            Shape::Real | Shape::Integer => 1,
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.length() == 1
    }

    pub fn lowercase(&self) -> char {
        self.name.to_ascii_lowercase()
    }
}

impl Case {
    /// Only with `may_stop` can its loop end the program.
    pub fn new(seed: u64, may_stop: bool) -> Case {
        let mut dice = Dice::new(seed);
        let homes = [Home::Passed, Home::Passed, Home::Global, Home::Record, Home::Heap];
        let grids = dice.pick(&homes);
        let variable = |name| {
            let shape = match name {
                'A'..='C' => Shape::Grid,
                'V' => Shape::Reals(LONG),
                'W' => Shape::Reals(SIDE),
                'P' => Shape::Subscripts,
                'H' => Shape::Counts,
                'T' | 'R' => Shape::Real,
                _ => Shape::Integer,
            };
            let home = if shape == Shape::Grid && dice.chance(0.8) { grids } else { dice.pick(&homes) };
            Variable { name, shape, home, is_live: !"WTK".contains(name) || dice.chance(0.35) }
        };
        let variables = "ABCVPWTKRSH".chars().map(variable).collect();
        let apart = [0, 2 * SIDE * SIDE, 4 * SIDE * SIDE];
        let call = |k: usize| {
            let mut offsets = apart;
            if k > 0 && dice.chance(0.5) {
                offsets[dice.below(3)] = dice.pick(&apart) + dice.pick(&[0, 0, 1, SIDE, 3 * SIDE, 19 * SIDE + 20]);
            }
            let sizes: &[usize] = if k == 0 { &[13, 17, 20] } else { &[0, 1, 2, 7, 16, 20, 20] };
            let has_duplicates = k > 0 && dice.chance(0.4);
            Call { n: dice.pick(sizes), m: dice.pick(sizes), flag: dice.below(2), offsets, has_duplicates }
        };
        let calls = (0..3).map(call).collect();
        let saves = dice.chance(0.5);
        Case { seed, variables, calls, saves, style: dice.0.random(), body: hot_loop(&mut dice, saves, may_stop) }
    }

    /// The same choice whenever it is asked with the same `topic`.
    pub fn style<T: Copy>(&self, topic: u32, choices: &[T]) -> T {
        choices[(self.style >> (6 * topic)) as usize % choices.len()]
    }

    pub fn variable(&self, name: char) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }
}

/// `text` with each capital that stands alone spelled by `spell`.
pub fn respell(text: &str, spell: impl Fn(char) -> String) -> String {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let respelled = text.split_inclusive(|c| !is_part(c)).map(|piece| {
        let mut letters = piece.chars();
        match (letters.next(), letters.as_str()) {
            (Some(name @ 'A'..='Z'), rest) if !rest.starts_with(is_part) => spell(name) + rest,
            _ => piece.into(),
        }
    });
    respelled.collect()
}
