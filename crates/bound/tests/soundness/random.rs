//! Random loop nests, with the things that make a model inexact: temporaries, small inner loops, tests of data,
//! indirect subscripts and sizes such as `n / 2`. `STAYPUT_SEEDS=100..400` runs other seeds.

use crate::enumeration::Instance;
use crate::pebbling::optimum;
use crate::programs::{Program, saved, sizes};
use crate::replay::replay;
use crate::trace::{Trace, Vertex};
use bound::Options;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

struct Generator(rand_chacha::ChaCha8Rng);

impl Generator {
    fn pick<'a>(&mut self, options: &[&'a str]) -> &'a str {
        options.choose(&mut self.0).unwrap()
    }

    fn place(&mut self, counters: &[&str]) -> String {
        let rank = if counters.len() > 1 && self.0.random_bool(0.6) { 2 } else { 1 };
        let mut place = self.pick(if rank == 2 { &["A", "A", "B", "C"] } else { &["x", "y"] }).to_string();
        for counter in counters.choose_multiple(&mut self.0, rank).collect::<Vec<_>>() {
            place += &format!("[{counter}{}]", self.pick(&["", "", "", "", "", " + 1", " + 2"]));
        }
        place
    }

    fn statement(&mut self, counters: &[&str]) -> String {
        let [target, other, a, b] = [(); 4].map(|()| self.place(counters));
        let (first, last) = (counters[0], counters[counters.len() - 1]);
        match self.0.random_range(0..18) {
            0 => format!("\n{target} = {a};"),
            1 => format!("{{\ndouble s = {a} * 2;\n{target} += s * {b};\n{other} += s; }}"),
            2 => format!("if ({a} < {target})\n{target} = {a} + {b};"),
            3 => format!("if (at[{last}] < 2)\n{target} = {a} + {b};"),
            4 => format!("for (int r = 0; r < 2; r++)\nT[{first}][{last}][r] += {a} * T[{last}][0][r + 2];"),
            5 => format!("if ({first} != {last} + 1)\n{target} += {a} * {b};"),
            6 => format!("\n{target} += {a} * z[at[{last}]];"),
            7 => format!("\nx[{last} + 1] = x[{last}] + x[{last} + 1] + x[{last} + 2] + {a};"),
            8 => format!(
                "{{\ndouble s = 0; for (int r = 0; r < n; r++)\ns += x[r] * {a}; for (int r = 0; r < n; r++)\nx[r] += s; }}"
            ),
            9 => format!("if ({a} < {target}) {{\n{other} = {b};\n{target} = {a} + 1; }}"),
            10 => format!("{{\ndouble s = {a} * {b};\n{target} += s; }}"),
            11 | 12 => {
                let row = counters[counters.len() - 2];
                let mut near =
                    || format!("A[{row} + {}][{last} + {}]", self.0.random_range(0..3), self.0.random_range(0..3));
                format!("\nA[{row} + 1][{last} + 1] = {};", [(); 5].map(|()| near()).join(" + "))
            }
            _ => format!("\n{target} += {a} * {b};"),
        }
    }

    fn nest(&mut self, counters: &[&str], depth: usize) -> String {
        if counters.len() == depth {
            return self.statement(counters);
        }
        let (name, outer) = (["i", "j", "k"][counters.len()], counters.last().unwrap_or(&"m"));
        let end = self.pick(&["n", "n", "n", "m", "n / 2", outer]);
        let head = match self.0.random_range(0..8) {
            0 => format!("for (int {name} = {end} - 1; {name} >= 0; {name}--)"),
            _ => format!("for (int {name} = 0; {name} < {end}; {name}++)"),
        };
        let counters = [counters, &[name]].concat();
        let parts = 1 + usize::from(self.0.random_bool(0.3));
        format!("{head} {{ {} }}", (0..parts).map(|_| self.nest(&counters, depth)).collect::<Vec<_>>().join("\n"))
    }
}

fn seeds() -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("STAYPUT_SEEDS") else { return 0..14 };
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
#[ignore = "slow"]
fn random_programs_never_beat_their_bounds() {
    let (mut argued, mut above_inputs, mut pebbled) = (0, 0, 0);
    for seed in seeds() {
        let mut generator = Generator(rand_chacha::ChaCha8Rng::seed_from_u64(seed));
        let depth = generator.0.random_range(2..4);
        let body = generator.nest(&[], depth);
        println!("seed {seed}:\n{body}");
        let program = Program::new(&body);
        let large = if depth == 2 { sizes(24, 30, 0) } else { sizes(10, 12, 0) };
        let trace = Trace::literal(&program, &large);
        let words = trace.most_operands() + 2;
        let bounds = program.bounds(&Options { sizes: large, fast_words: Some(words as i64), ..Options::default() });
        assert!(bounds.remarks.iter().all(|remark| !remark.message.contains("not true")), "{:?}", bounds.remarks);
        if let [proof] = bounds.kernels.as_slice()
            && program.kernels.len() == 1
            && !body.contains("z[at")
        {
            let certificate = saved(&proof.certificate);
            argued += usize::from(Instance::new(&program, &sizes(4, 5, 0)).check(&certificate).unwrap() > 0);
        }
        let bound = bounds.loads.value.unwrap() as usize;
        for (side, skew) in [(100, 0), (2, 0), (3, 0), (3, 1)] {
            let tiles = |vertex: &Vertex| {
                vertex
                    .counters
                    .iter()
                    .rev()
                    .take(2)
                    .map(|counter| (counter + skew * vertex.counters[0]) / side)
                    .collect()
            };
            assert!(bound <= replay(&trace, words, &tiles));
        }
        above_inputs += usize::from(bound > trace.inputs.len());
        let tiny = Trace::literal(&program, &sizes(2, 2, 0));
        if (1..=16).contains(&tiny.vertices.len()) {
            let words = tiny.most_operands().max(1);
            assert!(program.loads(&sizes(2, 2, 0), words as i64) <= optimum(&tiny, words));
            pebbled += 1;
        }
    }
    println!("{argued} had arguments, {above_inputs} a bound above their inputs, and {pebbled} were pebbled");
    assert!([argued, above_inputs, pebbled].iter().all(|count| count * 5 >= seeds().count()));
}
