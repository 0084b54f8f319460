//! Random regions that mix the idioms of the model. They are never compiled, so subscripts may be negative.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const COUNTERS: [&str; 3] = ["i", "j", "k"];

/// In a template, `$x` stands for a random phrase of kind `x`, and `@` for the counter of a new loop.
fn templates(kind: char) -> &'static [&'static str] {
    match kind {
        'n' => &["n", "n", "m", "n - 1", "n / 2", "3", "$c", "$c + 2", "(n < m ? n : m)", "w"],
        'i' => &["$c", "$c", "$c", "$c", "$c + 1", "$c - 1", "n - $c", "$c + $c", "0", "m", "2 * $c", "$j"],
        'j' => &["$c / 2", "$c % 2", "($c + 1) % n", "$c & 1", "p", "q", "index[$c]", "(unsigned)$c", "$c - w"],
        'a' => &["a[$i]", "b[$i]", "row[$c]", "g[$i][$i]", "g[$c][$c]", "flat[($i) * n + $i]", "own[($c + 8) & 7]"],
        's' => &["x", "y", "seen"],
        'v' => &["$a", "$a", "$s", "$c", "($v + $v)", "$a * 0.5", "($t ? $a : $v)", "p"],
        't' => &["$i < $i", "$c % 2 == 0", "$c != $n", "$a > 0.5", "$v < $v", "($t && $t)", "($t || $t)", "!($t)"],
        'h' => &[
            "@ = 0; @ < $n; @++",
            "int @ = 0; @ < $n; @++",
            "int @ = 1; @ <= n; @++",
            "@ = $n; @ >= 0; @--",
            "int @ = $n; @ > -2; @ -= 2",
            "@ = $i; @ < $n && @ < m; @ += 3",
            "int @ = 0; @ != n; @++",
            "unsigned @ = 0; @ < w; @++",
            "long @ = 0; @ < 3; @++",
            "@ = 0; @ < n; @ += m",
            "int @ = index[$c]; @ < n; @++",
        ],
        'r' => &[
            "total += index[$i];",
            "if ($a > peak) { peak = $a; at = $c; }",
            "{ double z = $v; if (z >= peak) { peak = z; at = $c; } }",
            "{ double z = $a; peak = peak > z ? peak : z; }",
            "peak = fmin(peak, $a);",
            "if ($t) at = $c;",
            "if (a[$c] > a[q]) q = $c;",
        ],
        'p' => &[
            "a[p++] = $v;",
            "b[--q] += $v;",
            "flat[p] += $v; p += $n;",
            "q -= 2; $a = q;",
            "row[next++] = $v;",
            "if ($t) a[p++] = $v; else p = 1 + p;",
            "if ($t) q++; b[q] = $v;",
            "p = q; q += m; a[p] = $v;",
        ],
        'x' => {
            &["if ($t) break;", "if ($t) continue;", "if ($t) { $S continue; }", "while ($t) { $S break; }", "look();"]
        }
        'S' => &[
            "$a = $v;",
            "$a = $v;",
            "$a += $v;",
            "$s = $v;",
            "$s += $v;",
            "x = $v; $L $a = x;",
            "y = $v; $a = y;",
            "p = $i;",
            "if ($t) q = $i;",
            "{ double new = $v; int where = $i; { double x = new; int p = where; $S $S } }",
            "{ double own[8]; for (int e = 0; e < 8; e++) own[e] = a[$c + e]; $S }",
            "for (int e = 0; e < n; e++) row[e] = $v; for (int e = 0; e < n; e++) g[$c][e] = row[n - 1 - e];",
            "if ($t) { $S }",
            "if ($t) { $S } else { $S }",
            "$r",
            "$p",
            "$L",
            "$L",
            "$L",
        ],
        _ => &[
            "for ($h) { $S }",
            "for ($h) { $S $S }",
            "for ($h) { $L }",
            "for ($h) { $p $S }",
            "for ($h) { $S $S $S }",
            "for ($h) { $S $x $S }",
        ],
    }
}

struct Writer {
    random: ChaCha8Rng,
    depth: usize,
    /// Past this many statements, no more loops begin.
    budget: usize,
}

impl Writer {
    fn phrase(&mut self, kind: char) -> String {
        match kind {
            'c' if self.depth == 0 || self.random.random_ratio(1, 40) => return "m".into(),
            'c' if self.random.random_ratio(1, 2) => return COUNTERS[self.depth - 1].into(),
            'c' => return COUNTERS[self.random.random_range(0..self.depth)].into(),
            'L' if self.depth == COUNTERS.len() || self.budget == 0 => return self.fill("$a += $v;"),
            'S' => self.budget = self.budget.saturating_sub(1),
            _ => {}
        }
        let (template, outer) = (templates(kind).choose(&mut self.random).unwrap(), self.depth);
        let text = self.fill(template);
        self.depth = if kind == 'h' { outer + 1 } else { outer };
        if kind.is_uppercase() { text + "\n" } else { text }
    }

    fn fill(&mut self, template: &str) -> String {
        let (mut text, mut letters) = (String::new(), template.chars());
        while let Some(letter) = letters.next() {
            match letter {
                '$' => text += &self.phrase(letters.next().unwrap()),
                '@' => text += COUNTERS[self.depth],
                _ => text.push(letter),
            }
        }
        text
    }
}

pub fn program(seed: u64) -> String {
    let mut writer = Writer { random: ChaCha8Rng::seed_from_u64(seed), depth: 0, budget: 6 };
    let body = writer.fill(["$L", "$L", "$L $L", "$S $L $S $L"][seed as usize % 4]);
    let result = writer.fill(["0", "0", "i + j + k", "x + p", "own[1] + q + y"][seed as usize % 5]);
    format!(
        "double fmin(double, double), seen, peak; long total; int at; void look(void);
double f(int n, int m, unsigned w, double *a, double *b, double *row, double **g, double *flat, int *index) {{
int i = 0, j = 0, k = 0, p = 0, q = 0; unsigned next = w; double x = 0, y = 0, own[8] = {{0}}; own[0] = 1;
#pragma scop
{body}
#pragma endscop
return {result};
}}
"
    )
}
