//! Random programs that have no undefined behaviour.
//!
//! Every counter stays within `0..=most`, where `most` is the largest size, so every subscript stays within
//! `0..e`. Integers are computed as `unsigned`. Floating values are averaged, so that they stay finite
//! and a wrong order of two updates still shows at the end.

use crate::program::{Array, Layout, Node, Program, Type};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const DOUBLE: Type = Type { name: "double", floating: true };
const FLOAT: Type = Type { name: "float", floating: true };
const INTEGERS: [&str; 5] = ["int", "unsigned", "long", "short", "unsigned char"];
const COUNTERS: [&str; 3] = ["i", "j", "k"];
/// Without a flag against them, other processors than x86-64 fuse multiplies and adds as their compiler likes.
const FLAGS: [Option<&str>; 3] = [None, Some("-O0"), if cfg!(target_arch = "x86_64") { Some("-O2") } else { None }];

pub struct Generator {
    random: ChaCha8Rng,
    /// The first three have two dimensions.
    pub arrays: Vec<Array>,
    /// Never written, so that sums of it stay finite.
    input: Array,
    /// Written whole before it is read.
    scratch: Array,
    /// The counters in scope, outermost first, without the time loop's.
    counters: Vec<&'static str>,
    in_time_loop: bool,
}

pub fn generate(seed: u64) -> Program {
    let array =
        |name: &str, dimensions| Array { name: name.into(), element: DOUBLE, dimensions, layout: Layout::Nested };
    let mut generator = Generator {
        random: ChaCha8Rng::seed_from_u64(seed),
        arrays: Vec::new(),
        input: array("P", 2),
        scratch: array("W", 1),
        counters: Vec::new(),
        in_time_loop: false,
    };
    let mixed_types = generator.chance(0.4);
    for (name, dimensions) in [("A", 2), ("B", 2), ("C", 2), ("X", 1), ("Y", generator.pick(&[1, 1, 3]))] {
        let layouts = [[Layout::Nested; 6].as_slice(), &[Layout::Flat, Layout::Rows]].concat();
        let layout = if dimensions == 2 { generator.pick(&layouts) } else { Layout::Nested };
        let integer = Type { name: generator.pick(&INTEGERS), floating: false };
        let element = if mixed_types { generator.pick(&[DOUBLE, FLOAT, integer]) } else { DOUBLE };
        generator.arrays.push(Array { element, layout, ..array(name, dimensions) });
    }
    let region = if seed % 4 == 3 { generator.staying() } else { generator.region() };
    let flags = generator.pick(&FLAGS);
    Program { arrays: [generator.arrays, vec![generator.input, generator.scratch]].concat(), region, flags }
}

impl Generator {
    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    fn several(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> Node) -> Vec<Node> {
        (0..self.random.random_range(1..=most)).map(|_| make(self)).collect()
    }

    fn region(&mut self) -> Vec<Node> {
        match self.random.random_range(0..12) {
            0..2 => return self.rotating(),
            2 => return self.through_memory(),
            3..6 => return self.several(2, Self::for_lanes),
            _ => {}
        }
        if self.chance(0.55) {
            return self.several(3, Self::nest);
        }
        let mut region = Vec::from_iter(self.chance(0.25).then(|| self.nest()));
        self.in_time_loop = true;
        let body = self.several(3, |this| match this.random.random_range(0..10) {
            0..7 => this.stencil(),
            7 => this.statement(),
            _ => this.nest(),
        });
        region.push(Node::Block("for (int t = 0; t < steps; t++)".into(), body));
        region
    }

    /// A loop that stays as written, with code between its kernels that may or may not need their arrays.
    fn staying(&mut self) -> Vec<Node> {
        self.in_time_loop = true;
        let text = |text: &str| Node::Statement(text.into());
        let when = |test: &str, node| Node::Block(format!("if ({test})"), vec![node]);
        let (mut body, first, second) = (Vec::new(), self.arrays[0].clone(), self.arrays[1].clone());
        for _ in 0..self.random.random_range(1..=3) {
            body.push(if self.chance(0.6) { self.stencil() } else { self.nest() });
            let element = self.pick(&[&first, &second]).at(&["n / 2".into(), "m / 2".into()]);
            let are_alike = first.element == second.element && first.layout == second.layout;
            body.push(match self.random.random_range(0..12) {
                0 => when("t == 3 && total < 1e300", text("break")),
                1 => when("t % 3 == 1", text("continue")),
                2 => when("t == 2", text(&format!("printf(\"%llx \", mix(0, {element}))"))),
                3 => when("t % 4 == 1", text(&format!("{element} = count % 5"))),
                4 => when("t % 2 && total < 1e300", self.stencil()),
                5 if are_alike => text("{ __typeof__(A) spare = A; A = B; B = spare; } /* A[] and B[] */"),
                6 => text(&format!("{element} = 1")),
                7 => when("++count % 3 == 0", self.stencil()),
                8 if are_alike && first.layout != Layout::Flat => Node::Block(
                    "for (int i = 0; i < n; i++)".into(),
                    vec![text("memcpy(A[i], B[i], m * sizeof A[i][0])")],
                ),
                9 => text("memset(X, 0, sizeof X[0] * n)"),
                _ => text("printf(\"%u \", count)"),
            });
        }
        vec![Node::Block("for (int t = 0; t < steps && largest < 1e300; t++)".into(), body)]
    }

    fn nest(&mut self) -> Node {
        match self.random.random_range(0..14) {
            0..2 => self.stencil(),
            2..4 => self.product(),
            4 => self.through_scratch(),
            5 => self.elimination(),
            6 => self.lookup(),
            7 => self.running_index(),
            8 => self.blocked(),
            9 => self.cases(),
            _ => self.imperfect_nest(),
        }
    }

    /// A loop, which is plain or else may be shortened, triangular, strided or downward.
    fn counted(&mut self, plain: bool, body: impl FnOnce(&mut Self) -> Vec<Node>) -> Node {
        let (counter, outer) = (COUNTERS[self.counters.len()], self.counters.last().copied());
        let (size, kind) =
            (self.pick(&["n", "m", "n", "m", "n", "m", "size[1]"]), self.pick(&["int", "int", "int", "long"]));
        let (start, end) = match (if plain { 0 } else { self.random.random_range(0..8) }, outer) {
            (1, _) => ("1".into(), format!("{size} - 1")),
            (2, _) => (self.pick(&["1", "2"]).into(), format!("{size} / 2")),
            (3, Some(outer)) => ("0".into(), format!("{outer}{}", self.pick(&["", " + 1"]))),
            (4, Some(outer)) => (format!("{outer}{}", self.pick(&["", " + 1"])), size.into()),
            _ => (String::from("0"), String::from(size)),
        };
        let head = match if plain { 0 } else { self.random.random_range(0..10) } {
            1 => format!("{counter} = {end} - 1; {counter} >= {start}; {counter}--"),
            3 => format!("{counter} = {end}; {counter}-- > {start};"),
            2 => format!("{counter} = {start}; {counter} < {end}; {counter} += {}", self.pick(&[2, 3])),
            _ => format!("{counter} = {start}; {counter} < {end}; {counter}++"),
        };
        self.counters.push(counter);
        let body = body(self);
        self.counters.pop();
        Node::Block(format!("for ({kind} {head})"), body)
    }

    pub fn perfect_nest(&mut self, depth: usize, plain: bool, body: Node) -> Node {
        if depth == 0 { body } else { self.counted(plain, |this| vec![this.perfect_nest(depth - 1, plain, body)]) }
    }

    fn imperfect_nest(&mut self) -> Node {
        let deeper = [0.75, 0.25, 0.0][self.counters.len()];
        self.counted(false, |this| {
            this.several(2, |this| if this.chance(deeper) { this.imperfect_nest() } else { this.statement() })
        })
    }

    /// Each point from its neighbours, in the same array or another of the same shape.
    fn stencil(&mut self) -> Node {
        let target = self.pick(&self.arrays.clone());
        let mut sources = self.arrays.clone();
        sources.retain(|array| array.dimensions == target.dimensions);
        let source = self.pick(&sources);
        self.stencil_between(&target, &source)
    }

    pub fn stencil_between(&mut self, target: &Array, source: &Array) -> Node {
        let reach = self.pick(&[1, 1, 2]);
        let counters = &COUNTERS[..target.dimensions];
        let neighbour = |this: &mut Self| {
            let offset = |counter| format!("{counter} + {}", this.random.random_range(2 - reach..=2 + reach));
            (source.at(&counters.iter().map(offset).collect::<Vec<_>>()), source.element)
        };
        let reads: Vec<_> = (0..self.random.random_range(2..=4)).map(|_| neighbour(self)).collect();
        let place = target.at(&counters.iter().map(|counter| format!("{counter} + 2")).collect::<Vec<_>>());
        let statement = Node::Statement(format!("{place} = {}", self.blend(target.element, &reads)));
        let plain = self.chance(0.7);
        self.perfect_nest(target.dimensions, plain, statement)
    }

    /// A matrix product, with its loops in any order or its sum in a scalar.
    fn product(&mut self) -> Node {
        let mut arrays = self.arrays[..3].to_vec();
        arrays.shuffle(&mut self.random);
        let (in_scalar, plain) = (self.chance(0.4), self.chance(0.6));
        let mut counters = COUNTERS;
        counters[..if in_scalar { 2 } else { 3 }].shuffle(&mut self.random);
        let ([row, column, sum], element) = (counters.map(String::from), arrays[0].element);
        let place = arrays[0].at(&[row.clone(), column.clone()]);
        let mut factor = |array: &Array, mut subscripts: [String; 2]| {
            subscripts.rotate_left(self.chance(0.25).into());
            converted(&(array.at(&subscripts), array.element), element)
        };
        let term = format!("{} * {}", factor(&arrays[1], [row, sum.clone()]), factor(&arrays[2], [sum, column]));
        if !in_scalar {
            let statement = Node::Statement(format!("{place} {} {term}", self.pick(&["+=", "-="])));
            return self.perfect_nest(3, plain, statement);
        }
        let body = |this: &mut Self| {
            let start = format!("{} sum = {}", element.name, this.pick(&["0", &place]));
            let sum = this.perfect_nest(1, plain, Node::Statement(format!("sum += {term}")));
            vec![Node::Statement(start), sum, Node::Statement(format!("{place} = sum / 4"))]
        };
        self.counted(plain, |this| vec![this.counted(plain, body)])
    }

    /// Each row goes through one scratch array, whose last contents are live afterwards.
    fn through_scratch(&mut self) -> Node {
        let (target, scratch) = (self.pick(&self.arrays.clone()[..3]), self.scratch.clone());
        self.counted(false, |this| {
            this.counters.push("j");
            let fill = format!("{} = {}", scratch.at(&["j".into()]), this.value(DOUBLE));
            this.counters.pop();
            let reads =
                ["j".into(), this.pick(&["0", "m - 1 - j", "j / 2"]).into()].map(|at| (scratch.at(&[at]), DOUBLE));
            let drain = format!("{} = {}", target.at(&["i".into(), "j".into()]), this.blend(target.element, &reads));
            [fill, drain]
                .map(|text| Node::Block("for (int j = 0; j < m; j++)".into(), vec![Node::Statement(text)]))
                .into()
        })
    }

    /// The shape of LU: step `i` changes what lies past row and column `i`, from that row and column.
    fn elimination(&mut self) -> Node {
        let array = self.pick(&self.arrays.clone()[..3]);
        let at = |row: &str, column: &str| (array.at(&[row.into(), column.into()]), array.element);
        let mut update = |reads: &[(String, Type)]| {
            Node::Statement(format!("{} = {}", reads[0].0, self.blend(array.element, reads)))
        };
        let (column, rest) =
            (update(&[at("j", "i"), at("i", "i")]), update(&[at("j", "k"), at("j", "i"), at("i", "k")]));
        let row =
            Node::Block(format!("for (int k = i + 1; k {}; k++)", self.pick(&["< n", "< m", "<= j"])), vec![rest]);
        let rows = Node::Block("for (int j = i + 1; j < n; j++)".into(), vec![column, row]);
        Node::Block("for (int i = 0; i < n; i++)".into(), vec![rows])
    }

    fn statement(&mut self) -> Node {
        let target = self.pick(&self.arrays.clone());
        let (place, element) = self.element(&target);
        let input = self.element(&self.input.clone());
        let assign = |text: String| vec![Node::Statement(text)];
        Node::Statement(match self.random.random_range(0..20) {
            0..3 => format!("{place} += {}", converted(&input, element)),
            3 => format!("total += {}", self.value(DOUBLE)),
            4 => format!("count += {}", converted(&(place, element), Type { name: "unsigned", floating: false })),
            5 => return Node::Block(format!("if ({place} > largest)"), assign(format!("largest = {place}"))),
            6..8 => {
                let keep = format!("{} = {}", self.pick(&["last", "double last"]), self.value(DOUBLE));
                let reads = [("last".into(), DOUBLE), input];
                let body = [assign(keep), assign(format!("{place} = {}", self.blend(element, &reads)))];
                return Node::Block(String::new(), body.concat());
            }
            8..12 => return Node::Block(self.guard(), assign(format!("{place} = {}", self.value(element)))),
            12..14 => {
                let most = if element.floating { "0.5" } else { "99" };
                return Node::Block(format!("if ({place} > {most})"), assign(format!("{place} = {most}")));
            }
            _ => format!("{place} = {}", self.value(element)),
        })
    }

    fn counter(&mut self) -> &'static str {
        let mut counters = self.counters.clone();
        counters.extend(self.in_time_loop.then_some("t"));
        self.pick(&counters)
    }

    fn guard(&mut self) -> String {
        let (one, other) = (self.counter(), self.counter());
        let condition = match self.random.random_range(0..6) {
            0 => format!("({one} + {other} / 2) % 2 == 0"),
            1 => format!("{one} + {other} < n"),
            2 => format!("{one} == 0 || {other} == m - 1"),
            3 => format!("{one} != {other} - 1 && {one} > 1"),
            _ => {
                let array = self.pick(&self.arrays.clone());
                format!("{} > {}", self.element(&array).0, if array.element.floating { "0.1" } else { "99" })
            }
        };
        format!("if ({condition})")
    }

    /// Mostly the counters in their order, which leaves parallel loops, and sometimes any affine subscript.
    fn element(&mut self, array: &Array) -> (String, Type) {
        let subscript = |dimension: usize| {
            let (one, other) = (self.counter(), self.counter());
            let usual = self.counters.get(dimension).copied().unwrap_or(one);
            match self.random.random_range(0..24) {
                0 => format!("{one} + {other}"),
                1 => format!("2 * {usual} + {}", self.pick(&[0, 1])),
                2 => format!("{usual} / 2"),
                3 => format!("{one} % 3"),
                4 => self.pick(&["0", "2", "n", "m"]).into(),
                5 => format!("e - 1 - {usual}"),
                6..8 => one.into(),
                8..13 => format!("{usual} + {}", self.pick(&[0, 2, 3])),
                _ => format!("{usual} + 1"),
            }
        };
        let subscripts: Vec<_> = (0..array.dimensions).map(subscript).collect();
        (array.at(&subscripts), array.element)
    }

    fn value(&mut self, wanted: Type) -> String {
        let arrays = [self.arrays.as_slice(), std::slice::from_ref(&self.input)].concat();
        let mut read = || {
            let array = self.pick(&arrays);
            self.element(&array)
        };
        let mut reads = vec![read(), read()];
        reads.truncate(self.random.random_range(1..=2));
        reads.extend(self.chance(0.3).then(|| (self.counter().into(), Type { name: "int", floating: false })));
        self.blend(wanted, &reads)
    }

    /// An expression in all of `reads`, with a different weight for each.
    pub fn blend(&mut self, wanted: Type, reads: &[(String, Type)]) -> String {
        let term = |read| {
            let value = converted(read, wanted);
            if !wanted.floating {
                return format!("{} * {value}", self.pick(&["3u", "5u", "7u"]));
            }
            let weight = self.random.random_range(60..100) / reads.len();
            let weight = format!("{}0.{weight}{}", self.pick(&["", "", "-"]), if wanted == FLOAT { "f" } else { "" });
            match self.random.random_range(0..16) {
                0 => format!("{weight} * sqrt(fabs({value}))"),
                // With another constant the compiler would fold the product, and round it to nearest in every mode.
                1 => format!("{weight} * ({value} < 0 ? 0.0 : {value})"),
                _ => format!("{weight} * {value}"),
            }
        };
        reads.iter().map(term).collect::<Vec<_>>().join(" + ")
    }
}

/// `value` in a form that is safe in arithmetic of the type `wanted`.
fn converted((value, found): &(String, Type), wanted: Type) -> String {
    match (found.floating, wanted.floating) {
        (true, true) => value.clone(),
        (true, false) => format!("({value} > 0 ? 11u : 2u)"),
        (false, true) => format!("({value} % 64 / 64.0f)"),
        (false, false) => format!("(unsigned){value}"),
    }
}
