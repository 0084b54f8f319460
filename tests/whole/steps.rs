//! The bodies of random loops: idioms whose passes are independent, and near misses of them whose passes are not.

use crate::case::Dice;

/// How often each chance to make a near miss is taken.
const HAZARD: f64 = 0.14;

#[derive(Clone)]
pub enum Step {
    Set(String, String),
    If(String, Vec<Step>, Vec<Step>),
    /// A counter, its first value, its last, and its step.
    For(char, String, String, i32, Vec<Step>),
    While(String, Vec<Step>),
    /// Its steps are a procedure of another file.
    Call(Vec<Step>),
    /// These return from a callee, outside its loops.
    Continue,
    Break,
    Warn(String),
    /// Ends the program unless this holds.
    Assert(String),
    /// So many elements of row `I` of one grid, from the third on, are added to those of another, by a routine of
    /// another file. A long run goes on into the next row.
    Add(char, char, String),
    /// Likewise they are copied, by `memmove` or as a section.
    Copy(char, char),
}

use Step::*;

struct Writer<'d> {
    dice: &'d mut Dice,
    /// The grid that the loop computes, and the others.
    out: char,
    inputs: [char; 2],
    may_stop: bool,
    /// `U` and `X` have values before they are set.
    own_are_set: bool,
}

fn set(target: impl Into<String>, value: impl Into<String>) -> Step {
    Set(target.into(), value.into())
}

fn when(condition: impl Into<String>, step: Step) -> Step {
    If(condition.into(), vec![step], Vec::new())
}

fn over(first: &str, last: &str, body: Vec<Step>) -> Step {
    For('J', first.into(), last.into(), 1, body)
}

pub fn hot_loop(dice: &mut Dice, saves: bool, may_stop: bool) -> Vec<Step> {
    let (out, inputs) = dice.pick(&[('A', ['B', 'C']), ('A', ['B', 'C']), ('B', ['A', 'C']), ('C', ['A', 'B'])]);
    let mut writer = Writer { dice, out, inputs, may_stop, own_are_set: true };
    let mut body = Vec::new();
    if writer.dice.chance(0.12) {
        body.push(writer.wavefront());
    } else if writer.dice.chance(0.25) {
        body = writer.stages();
    } else {
        // An early pass that takes long lets the other threads overtake it, so that a dependence shows.
        body.push(set("V(I+370)", "slow(V(I+370), I)"));
        for _ in 0..writer.dice.pick(&[1, 1, 2, 2, 3, 4]) {
            let depth = writer.dice.pick(&[0, 0, 1, 1, 2]);
            writer.own_are_set = depth == 0 || saves;
            let steps = writer.idiom();
            body.extend((0..depth).fold(steps, |steps, _| vec![Call(steps)]));
        }
    }
    let (first, last, step) = writer.dice.pick(&[
        ("2", "n+1", 1),
        ("2", "n+1", 1),
        ("2", "n+1", 1),
        ("n+1", "2", -1),
        ("2+flag", "n+1", 2),
        ("n+1", "2", -3),
        ("2", "21", 1),
    ]);
    let hot = For('I', first.into(), last.into(), step, body);
    if writer.dice.chance(0.15) { vec![For('L', "1".into(), "2".into(), 1, vec![hot])] } else { vec![hot] }
}

impl Writer<'_> {
    fn hazard(&mut self) -> bool {
        self.dice.chance(HAZARD)
    }

    /// One of `safe`, or now and then one of `misses`.
    fn mostly<T: Clone>(&mut self, safe: &[T], misses: &[T]) -> T {
        let choices = if self.hazard() { misses } else { safe };
        self.dice.pick(choices)
    }

    /// An element of an input near column `column` of this pass's row.
    fn input(&mut self, column: &str) -> String {
        let (grid, [across, down]) =
            (self.dice.pick(&self.inputs), [(); 2].map(|()| self.dice.pick(&["", "", "-1", "+1", "+2"])));
        if self.dice.chance(0.1) {
            format!("{grid}(I{down},{column}{across})")
        } else {
            format!("{grid}({column}{across},I{down})")
        }
    }

    fn test(&mut self, column: &str) -> String {
        let by_data = format!("{} > half", self.input(column));
        self.dice.pick(&[&*by_data, &by_data, "flag > 0", "mod(I,3) == 1", "I < 9", "P(I) > 11"]).into()
    }

    /// Mixes `value` into the element of the output in `column`.
    fn put(&mut self, column: &str, value: &str) -> Step {
        let (out, input) = (self.out, self.input(column));
        set(format!("{out}({column},I)"), format!("half*{value} + quarter*{out}({column},I) + quarter*{input}"))
    }

    fn along(&mut self, body: Vec<Step>) -> Step {
        let (first, last, step) = self.dice.pick(&[
            ("2", "m+1", 1),
            ("2", "m+1", 1),
            ("m+1", "2", -1),
            ("2", "I", 1),
            ("2+mod(I,2)", "m+1", 2),
        ]);
        For('J', first.into(), last.into(), step, body)
    }

    fn idiom(&mut self) -> Vec<Step> {
        let steps = match self.dice.below(25) {
            0..3 => self.sweep(),
            3..5 => self.scalar_scratch(),
            5..8 => self.row_scratch(),
            8..11 => self.reduction(),
            11 => self.scatter(),
            12 => self.whole_row(),
            13 => self.search(),
            14..16 => self.sum(),
            16 | 17 => self.accumulation(),
            18 => self.selection(),
            19 | 20 => self.list(),
            21 | 22 => self.induction(),
            _ => self.rare_path(),
        };
        if self.dice.chance(0.15) { vec![If(self.test("3"), steps, Vec::new())] } else { steps }
    }

    fn wavefront(&mut self) -> Step {
        let near = ["J-1,I", "J,I-1", "J,I-1", "J-1,I-1", "J+1,I", "J,I+1", "J,I-2"];
        let [a, b] = [(); 2].map(|()| self.mostly(&near, &["J+1,I-1", "J-2,I+1", "I,J", "2,I-1", "P(J),I-1"]));
        let out = self.out;
        let mut body = vec![set("T", format!("half*({out}({a}) + {out}({b}))")), self.put("J", "slow(T, I*(J-1))")];
        if self.dice.chance(0.3) {
            body.push(when("T > R", set("R", "T")));
        }
        let body = if self.dice.chance(0.3) { vec![Call([vec![set("J", "K")], body].concat())] } else { body };
        let body = if matches!(body[0], Call(_)) { [vec![set("K", "J")], body].concat() } else { body };
        let (first, last, step) = self.mostly(&[("2", "m+1", 1), ("2", "m+1", 1), ("m+1", "2", -1)], &[("2", "I", 1)]);
        For('J', first.into(), last.into(), step, body)
    }

    /// Light and heavy statements that pass values to each other, within a pass and from one to the next.
    fn stages(&mut self) -> Vec<Step> {
        let places = ["T", "T", "R", "V(I)", "V(I-1)", "V(I+1)", "V(40-I)", "W(I)", "W(I-2)", "W(3)", "V(P(I))"];
        let statement = |_| {
            let ([target, source], x) = ([(); 2].map(|()| self.dice.pick(&places)), self.input("3"));
            let step = match self.dice.below(12) {
                0..3 => set(target, format!("half*{target} + quarter*{x}")),
                3 => set(target, format!("half*({source} + {x})")),
                4 => self.addition(target, "3"),
                5 => set("K", "mod(5*K + I, 19)"),
                6 => set(target, format!("slow({x}, I)")),
                7 => set(target, format!("slow(abs({source}), I)")),
                9 | 10 => {
                    let (heavy, light) = (set("X", format!("slow({}, J)", self.input("J"))), "half*(X + T)");
                    let update = match self.dice.below(4) {
                        0 => set("W(P(J))", "half*W(P(J)) + quarter*X"),
                        1 => set("K", "mod(K + J, 19)"),
                        2 => set(target, light),
                        _ => set(target, format!("half*{target} + quarter*X")),
                    };
                    let mut steps =
                        vec![heavy, if self.dice.chance(0.5) { when(self.test("J"), update) } else { update }];
                    let jump = when(self.test("J"), self.dice.pick(&[Break, Continue]));
                    steps.splice(1..1, self.dice.chance(0.3).then_some(jump));
                    steps.extend(self.dice.chance(0.3).then(|| self.put("J", &format!("abs({source})"))));
                    self.along(steps)
                }
                8 => Warn(self.dice.pick(&["I", "K"]).into()),
                _ => {
                    let put = self.put("J", &format!("slow(abs({source}) + quarter*K, J)"));
                    self.along(vec![put])
                }
            };
            match self.dice.below(12) {
                0 | 1 => when(self.test("3"), step),
                2 => Call(vec![step]),
                3 if self.hazard() => If(self.test("3"), vec![step, Continue], Vec::new()),
                _ => step,
            }
        };
        (0..4).map(statement).collect()
    }

    fn sweep(&mut self) -> Vec<Step> {
        let misses = ["J,I-1", "J,I+1", "J,I-2", "I,J", "J,2", "J,P(I)", "J,I-flag", "J,abs(n+3-I)"];
        let subscripts = self.mostly(&["J-1,I", "J+1,I", "2,I", "P(J),I", "J,0", "J,n+2"], &misses);
        let put = self.put("J", &format!("{}({subscripts})", self.out));
        vec![self.along(vec![put])]
    }

    /// A scratch variable of the case or of the procedure, and whether it may be read before it is set.
    fn scratch(&mut self, shared: char, own: char) -> (char, bool) {
        if self.dice.chance(0.6) { (shared, self.hazard()) } else { (own, self.own_are_set && self.hazard()) }
    }

    fn scalar_scratch(&mut self) -> Vec<Step> {
        let column = self.dice.pick(&["3", "J"]);
        let ((name, is_miss), test) = (self.scratch('T', 'X'), self.test(column));
        let (first, second) = (set(name, self.input(column)), set(name, format!("sqrt({})", self.input(column))));
        let put = self.put(column, &name.to_string());
        let steps = match (is_miss, self.dice.below(4)) {
            (false, 0) => vec![first, put],
            (false, 1) => vec![If(test, vec![first], vec![second]), put],
            (false, 2) => vec![If(test, vec![first, put], Vec::new())],
            (false, _) => vec![when(&test, first), when(test, put)],
            (true, 0) => vec![put, first],
            (true, 1) => vec![when(test, first), put],
            (true, 2) => vec![If(test, vec![first], vec![put])],
            (true, _) if column == "3" => vec![over("2", "mod(I,3)+1", vec![first]), put],
            (true, _) => vec![when(test, first), when(self.test(column), put)],
        };
        if column == "J" { vec![self.along(steps)] } else { steps }
    }

    fn row_scratch(&mut self) -> Vec<Step> {
        let (name, is_miss) = self.scratch('W', 'U');
        let fill = set(format!("{name}(J)"), self.input("J"));
        let mut read = |subscript: &str| self.put("J", &format!("{name}({subscript})"));
        let [same, before, after, mirrored] = ["J", "J-1", "J+1", "m+3-J"].map(&mut read);
        let (test, edge) = (self.test("J"), set(format!("{name}(1)"), self.input("2")));
        let row = |body| over("2", "m+1", body);
        match (is_miss, self.dice.below(6)) {
            (false, 0) => vec![row(vec![fill]), row(vec![mirrored])],
            (false, 1) => vec![edge, row(vec![fill, before])],
            (false, 2) => vec![over("2", "I", vec![fill]), over("2", "I", vec![same])],
            (false, 3) => {
                vec![row(vec![If(test, vec![fill], vec![set(format!("{name}(J)"), "half")])]), row(vec![same])]
            }
            // What is never set keeps the value that it had before the loop.
            (false, 4) if name == 'W' => vec![row(vec![fill]), row(vec![after])],
            (false, _) => vec![edge, row(vec![fill]), For('J', "m+1".into(), "2".into(), -1, vec![before])],
            (true, 0) => vec![row(vec![fill, after])],
            (true, 1) => vec![row(vec![when(test, fill)]), row(vec![same])],
            (true, 2) => vec![over("2", "P(I)", vec![fill]), row(vec![same])],
            (true, 3) => vec![For('J', "2+mod(I,2)".into(), "m+1".into(), 2, vec![fill]), row(vec![same])],
            (true, 4) => vec![row(vec![fill]), row(vec![before]), edge],
            (true, _) => vec![row(vec![when(test, Break), fill]), row(vec![same])],
        }
    }

    /// `K` counts what is appended to a scratch row, from its third element on.
    fn list(&mut self) -> Vec<Step> {
        let ((name, is_miss), test) = (self.scratch('W', 'U'), self.test("J"));
        let (next, x) = (set("K", "K + 1"), self.input("J"));
        let fill = |subscript: &str| set(format!("{name}({subscript})"), &x);
        let (append, last) = match (is_miss, self.dice.below(4)) {
            (false, 0) => (vec![If(test, vec![next, fill("K")], Vec::new())], "K"),
            (false, 1) => (vec![If(test, vec![fill("K+1"), next], Vec::new())], "K"),
            (false, 2) => (vec![when(test, self.dice.pick(&[Break, Continue])), next, fill("K")], "K"),
            (false, _) => (vec![fill("K+1"), when(test, next)], "K"),
            (true, 0) => (vec![If(test, vec![next, fill("K")], Vec::new())], "K+1"),
            (true, 1) => (vec![If(test, vec![fill("K"), next], Vec::new())], "K"),
            (true, 2) => (vec![next, when(test, Break), fill("K")], "K"),
            (true, _) => (vec![If(test, vec![next, when(self.test("J"), fill("K"))], Vec::new())], "K"),
        };
        let read = self.put("J", &format!("{name}(J)"));
        vec![set("K", "1"), over("2", "m+1", append), over("2", last, vec![read])]
    }

    /// Each pass steps `K` on, mostly by the same amount.
    fn induction(&mut self) -> Vec<Step> {
        let amount = self.mostly(&["1", "2", "flag", "m/8"], &["mod(I,2)", "P(I)/12", "K/40"]);
        let (mut step, put) = (set("K", format!("K + {amount}")), self.put("3", "(quarter*K)"));
        if self.hazard() {
            step = when(self.test("3"), step);
        }
        if self.dice.chance(0.5) { vec![step, put] } else { vec![put, step] }
    }

    fn reduction(&mut self) -> Vec<Step> {
        let (x, test) = (self.input("J"), self.test("J"));
        let greatest = when(format!("{x} > R"), set("R", &x));
        let safe = [
            vec![greatest.clone()],
            vec![when(format!("{x} < R"), set("R", &x))],
            vec![set("R", format!("max(R, {x})"))],
            vec![set("R", format!("min(abs({x} - half), R)"))],
            vec![set("S", "S + P(J)*I")],
            vec![when(&test, set("S", "S - 1"))],
            vec![when(&test, set("S", "7"))],
            vec![when("P(J)*I > S", set("S", "P(J)*I"))],
        ];
        let misses = [
            vec![set("R", format!("R + {x}"))],
            vec![If(format!("{x} > R"), vec![set("R", &x), set("S", "I")], Vec::new())],
            vec![greatest, self.put("J", "R")],
            vec![set("S", "P(J) - S")],
            vec![when(&test, set("S", "I"))],
            vec![set("S", "S + 1"), when("S > 50", set("S", "0"))],
            vec![when(format!("{x} > R"), set("R", format!("half*{x}")))],
        ];
        let steps = self.mostly(&safe, &misses);
        vec![self.along(steps)]
    }

    fn scatter(&mut self) -> Vec<Step> {
        let (x, test) = (self.input("3"), self.test("3"));
        let safe = ["I", "2*I+1", "30-I", "P(I)", "I+n", "I*(flag+1)"];
        let target = format!("V({})", self.mostly(&safe, &["I/2", "mod(I,5)", "I*flag", "3", "min(I,9)", "abs(I-9)"]));
        let update = |target: &str| set(target, format!("half*({target} + {x})"));
        let next = set("K", "K + 1");
        let inner = format!("V(I*{} + J)", self.mostly(&["16", "min(m,16)"], &["9", "flag", "min(m,16)/2"]));
        match self.dice.below(6) {
            0 => vec![next, update("V(K)")],
            1 => vec![set("K", "P(I) + I"), self.put("3", "V(K)")],
            2 if self.hazard() => vec![If(test, vec![next, update("V(K)")], Vec::new())],
            3 => vec![over("2", "min(m,16)+1", vec![update(&inner)])],
            _ => vec![update(&target)],
        }
    }

    /// Adds to `target` in one of the ways that keep their order.
    fn addition(&mut self, target: &str, column: &str) -> Step {
        let (x, y, test) = (self.input(column), self.input(column), self.test(column));
        let safe = [
            format!("{target} + {x}"),
            format!("{target} + {x}*{y}"),
            format!("{target} - {x}"),
            format!("sqrt({x}) + {target}"),
            format!("{target} - {x} + quarter*{y}"),
        ];
        let misses =
            [format!("{x} - {target}"), format!("half*{target} + {x}"), format!("{target} + {x}/(1 + abs({target}))")];
        let step = set(target, self.mostly(&safe, &misses));
        if self.dice.chance(0.3) { when(test, step) } else { step }
    }

    fn sum(&mut self) -> Vec<Step> {
        let (column, target) = (self.dice.pick(&["3", "J", "J"]), self.dice.pick(&["R", "R", "T", "V(3)", "W(flag)"]));
        let mut steps = Vec::from_iter((0..self.dice.pick(&[1, 1, 2])).map(|_| self.addition(target, column)));
        if self.hazard() {
            steps.push(self.put(column, &format!("abs({target})")));
        }
        if column == "J" { vec![self.along(steps)] } else { steps }
    }

    /// Several passes add to one element.
    fn accumulation(&mut self) -> Vec<Step> {
        let column = self.dice.pick(&["3", "J"]);
        let subscript = self
            .dice
            .pick(&["P(I)", "mod(I,5)", "I/2", &format!("P({column})"), &format!("mod(P({column})*I,7)")])
            .to_owned();
        let mut steps = match self.dice.below(4) {
            0 => vec![set(
                format!("H({subscript})"),
                format!("H({subscript}) {}", self.dice.pick(&["+ 1", "- I", "+ P(I)"])),
            )],
            1 => vec![self.addition(&format!("W({subscript})"), column), self.addition("W(I)", column)],
            _ => vec![self.addition(&format!("W({subscript})"), column)],
        };
        // A loop that does little but add stays sequential.
        let work = format!("slow({}, I)", self.input(column));
        steps.push(self.put(column, &work));
        if self.hazard() {
            steps.push(self.put(column, "abs(W(2))"));
        }
        if column == "J" { vec![self.along(steps)] } else { steps }
    }

    fn selection(&mut self) -> Vec<Step> {
        let (x, operator) = (self.input("J"), self.dice.pick(&[">", ">=", "<", "<="]));
        let place = self.mostly(&["I", "J", "I*24 + J", "7"], &["S + 1", "P(J)", "K"]);
        let mut then = vec![set("R", &x), set("S", place)];
        then.extend(self.dice.chance(0.4).then(|| set("K", "J")));
        then.rotate_left(self.dice.below(2));
        let step = match self.dice.below(4) {
            0 => If(format!("P(J) {operator} S"), vec![set("S", "P(J)"), set("K", "I")], Vec::new()),
            1 => If(format!("R {operator} {x}"), then, Vec::new()),
            _ => If(format!("{x} {operator} R"), then, Vec::new()),
        };
        let step = if self.dice.chance(0.3) { when(self.test("J"), step) } else { step };
        vec![self.along(vec![step])]
    }

    fn whole_row(&mut self) -> Vec<Step> {
        let input = self.dice.pick(&self.inputs);
        let (from, to) = self.mostly(&[(input, self.out)], &[(self.out, input)]);
        let length = self.mostly(&["m", "22", "I"], &["m+5", "25"]).into();
        vec![if self.dice.chance(0.6) { Add(from, to, length) } else { Copy(from, to) }]
    }

    fn search(&mut self) -> Vec<Step> {
        let (test, put) = (self.test("J"), self.put("J", "half"));
        let jump = self.dice.pick(&[Break, Continue]);
        let halving = While("T > quarter".into(), vec![set("T", "half*T")]);
        match self.dice.below(3) {
            0 => vec![set("T", format!("min({}, 4*half)", self.input("3"))), halving, self.put("3", "T")],
            1 => vec![over("2", "m+1", vec![when(test, jump), put]), self.put("3", "(quarter*J)")],
            _ => vec![when(self.test("3"), self.mostly(&[Continue], &[Break])), self.put("4", "half")],
        }
    }

    fn rare_path(&mut self) -> Vec<Step> {
        let x = self.input("3");
        let rare =
            [format!("{x} > half+quarter"), "I == 11".into(), "n > 19".into(), "n < 0".into(), format!("{x} < 0")];
        let holds = [format!("{x} >= 0"), "n >= 0".into(), "P(I) < 24".into()];
        let fails = [format!("{x} < half+quarter"), "I*n < 200".into()];
        let stops = self.may_stop && self.dice.chance(0.7);
        let step = match self.dice.below(3) {
            0 => Assert(self.dice.pick(if stops { &fails } else { &holds })),
            _ => when(self.dice.pick(&rare), Warn(self.dice.pick(&["I", "I", "I", "P(I)", "S", "K"]).into())),
        };
        let put = self.put("5", "half");
        if self.dice.chance(0.15) {
            let work = self.put("J", "slow(half, I)");
            return vec![self.along(vec![work]), Warn("I".into())];
        }
        if self.dice.chance(0.5) { vec![step, put] } else { vec![put, step] }
    }
}

/// Where `continue` or `CYCLE` goes: to the end of the callee, to the next pass, or to a label before that.
#[derive(Clone, Copy)]
pub enum Next {
    Return,
    Pass,
    Label(usize),
}
