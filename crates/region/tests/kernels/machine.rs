//! An interpreter of nodes, with C's integers. A complex number is played by a real one.

use region::{
    BinaryOp, Expr, ExprKind, Heap, Home, Memory, Node, NodeKind, Place, Precision, Region, Stride, Type, UnaryOp,
    VarId, Variable,
};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Int(i128),
    Real(f64),
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Real(a), Value::Real(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            _ => false,
        }
    }
}

impl Value {
    pub fn int(self) -> i128 {
        let Value::Int(value) = self else { panic!("{self:?} is no integer") };
        value
    }

    fn real(self) -> f64 {
        match self {
            Value::Int(value) => value as f64,
            Value::Real(value) => value,
        }
    }

    fn to(self, ty: Type) -> Value {
        match (ty, self) {
            (Type::Bool, _) => Value::Int((self.real() != 0.0).into()),
            (Type::Int { .. }, Value::Real(value)) => Value::Int(value as i128).to(ty),
            (Type::Int { bits, signed: true }, Value::Int(value)) => Value::Int(value << (128 - bits) >> (128 - bits)),
            (Type::Int { bits, signed: false }, Value::Int(value)) => Value::Int(value & ((1 << bits) - 1)),
            (Type::Real(Precision::Single), _) => Value::Real((self.real() as f32).into()),
            _ => Value::Real(self.real()),
        }
    }
}

/// Why a run has no result.
#[derive(Debug)]
pub enum Stop {
    Undefined,
    TooLong,
}

pub enum Next {
    Node,
    Break,
    Continue,
}

/// A variable and the subscripts of an element, or its address.
pub type Cell = (VarId, Vec<i128>);

/// What to do instead of the nodes from this one on: their number, or `None` to run them.
pub type Hook<'a> = &'a dyn Fn(&mut Machine, &[Node]) -> Result<Option<usize>, Stop>;

#[derive(Clone)]
pub struct Machine {
    pub variables: Rc<[Variable]>,
    pub memory: BTreeMap<Cell, Value>,
    /// Decides what memory holds before it is written.
    pub seed: u64,
    pub counters: Vec<i128>,
    /// The subscripts of each access, and whether it writes.
    pub trace: Vec<(Cell, bool)>,
    /// What opaque nodes could see.
    pub seen: Vec<BTreeMap<Cell, Value>>,
    pub fuel: usize,
    pub pointers: Rc<Memory>,
    /// While a kernel runs, the array that each of its own stands for.
    pub bases: Option<BTreeMap<VarId, VarId>>,
    /// The allocated arrays that begin as zeros.
    pub cleared: BTreeSet<VarId>,
}

impl Machine {
    pub fn new(region: &Region, seed: u64) -> Machine {
        let (memory, counters, trace, seen, bases, cleared) = Default::default();
        let (variables, pointers) = (region.variables.as_slice().into(), region.memory.clone().into());
        Machine { variables, memory, seed, counters, trace, seen, fuel: 30_000, pointers, bases, cleared }
    }

    /// The array that `variable` is now. An address is one more than the index of the first pointer that had it.
    pub fn base(&self, variable: VarId) -> VarId {
        if let Some(bases) = &self.bases {
            return bases.get(&variable).copied().unwrap_or(variable);
        }
        let Some((pointer, k)) = self.pointers.owner(variable) else { return variable };
        let first = usize::try_from(self.get(&(pointer.address, vec![0])).int() - 1).ok();
        first.and_then(|first| self.pointers.pointer(VarId(first))).map_or(variable, |first| first.targets[k])
    }

    /// The value that `op` leaves in `pointer`.
    fn operate(&mut self, op: Heap, pointer: VarId) -> Value {
        let address = self.get(&(pointer, vec![0]));
        for target in self.pointers.pointer(pointer).unwrap().targets.iter().map(|v| self.base(*v)).collect::<Vec<_>>()
        {
            self.memory.retain(|cell, _| cell.0 != target);
            _ = if op == Heap::Clear { self.cleared.insert(target) } else { self.cleared.remove(&target) };
        }
        address
    }

    /// Small integers, so that they serve as sizes and subscripts; with some seeds, reals that tie or are NaN.
    fn initial(&self, cell: &Cell) -> Value {
        let mut hasher = DefaultHasher::new();
        (self.seed, cell).hash(&mut hasher);
        let (random, variable) = (hasher.finish(), &self.variables[cell.0.0]);
        let awkward = [0.0, -0.0, 0.0, -0.0, -1.0, -1.0, f64::NEG_INFINITY, f64::NAN];
        match (variable.ty.is_integer(), variable.dimensions.is_empty()) {
            _ if self.pointers.pointer(cell.0).is_some() => Value::Int(cell.0.0 as i128 + 1),
            _ if self.cleared.contains(&cell.0) => Value::Int(0),
            (true, true) if self.seed.is_multiple_of(3) => Value::Int(i128::from(random % 9) - 2),
            (true, true) => Value::Int(i128::from(random % 5 + self.seed % 8 + 1)),
            (true, false) => Value::Int(i128::from(random % 4)),
            (false, _) if self.seed % 4 == 1 => Value::Real(awkward[random as usize % awkward.len()]),
            (false, _) => Value::Real((random % 1000) as f64 / 1000.0),
        }
        .to(variable.ty)
    }

    pub fn get(&self, cell: &Cell) -> Value {
        self.memory.get(cell).copied().unwrap_or_else(|| self.initial(cell))
    }

    /// The observed elements that have changed.
    pub fn observed(&self, variables: &[Variable]) -> BTreeMap<Cell, Value> {
        let shows = |cell: &Cell, value: &Value| {
            variables.get(cell.0.0).is_some_and(|each| each.observed && each.home == Home::Program)
                && *value != self.initial(cell)
        };
        self.memory
            .iter()
            .filter(|(cell, value)| shows(cell, value))
            .map(|(cell, value)| (cell.clone(), *value))
            .collect()
    }

    pub fn address(&mut self, (id, subscripts): &Cell) -> Result<Cell, Stop> {
        let variables = Rc::clone(&self.variables);
        let variable = &variables[id.0];
        assert_eq!(subscripts.len(), variable.dimensions.len(), "subscripts of {}", variable.name);
        if variable.home == Home::Temporary {
            return Ok((*id, subscripts.clone()));
        }
        let (mut path, mut offset) = (Vec::new(), 0);
        for (subscript, dimension) in subscripts.iter().zip(&variable.dimensions) {
            match &dimension.stride {
                Stride::Elements(stride) => offset += subscript * self.evaluate(stride)?.int(),
                Stride::Pointers => path.push(std::mem::take(&mut offset) + subscript),
            }
        }
        path.push(offset);
        Ok((self.base(*id), path))
    }

    fn locate(&mut self, place: &Place, write: bool) -> Result<Cell, Stop> {
        let mut subscripts = Vec::new();
        for (k, subscript) in place.subscripts.iter().enumerate() {
            subscripts.push(self.evaluate(subscript)?.int());
            let variable = &self.variables[place.variable.0];
            if let Some(extent) = variable.dimensions[k].extent.clone().filter(|_| variable.home != Home::Temporary)
                && !(0..self.evaluate(&extent)?.int()).contains(&subscripts[k])
            {
                return Err(Stop::Undefined);
            }
        }
        let cell = (place.variable, subscripts);
        self.trace.push((cell.clone(), write));
        self.address(&cell)
    }

    fn holds(&mut self, test: &Expr) -> Result<bool, Stop> {
        Ok(self.evaluate(test)?.real() != 0.0)
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value, Stop> {
        let truth = |holds: bool| Value::Int(holds.into());
        let value = match &expr.kind {
            ExprKind::Int(value) => Value::Int(*value),
            ExprKind::Real(digits) => Value::Real(digits.parse().unwrap_or(0.375)),
            ExprKind::Infinity => Value::Real(f64::INFINITY),
            ExprKind::NotANumber => Value::Real(f64::NAN),
            ExprKind::Complex(a, b) => Value::Real(self.evaluate(a)?.real() + self.evaluate(b)?.real()),
            ExprKind::Counter(d) => Value::Int(self.counters[*d]),
            ExprKind::Load(place) => {
                assert_eq!(expr.ty, self.variables[place.variable.0].ty, "the type of a load");
                let cell = self.locate(place, false)?;
                match &self.variables[place.variable.0].home {
                    Home::Table(values) => self.evaluate(&values[cell.1[0] as usize].clone())?,
                    _ => self.get(&cell),
                }
            }
            ExprKind::Convert(a) => self.evaluate(a)?,
            ExprKind::Unary(UnaryOp::Not, a) => truth(!self.holds(a)?),
            ExprKind::Unary(UnaryOp::BitNot, a) => Value::Int(!self.evaluate(a)?.int()),
            ExprKind::Unary(UnaryOp::Neg, a) => match self.evaluate(a)? {
                Value::Int(value) => checked(-value, expr.ty)?,
                Value::Real(value) => Value::Real(-value),
            },
            ExprKind::Binary(BinaryOp::And, a, b) => truth(self.holds(a)? && self.holds(b)?),
            ExprKind::Binary(BinaryOp::Or, a, b) => truth(self.holds(a)? || self.holds(b)?),
            ExprKind::Binary(op, a, b) => {
                let mixed = matches!(op, BinaryOp::Shl | BinaryOp::Shr)
                    || [a.ty, b.ty].iter().any(|ty| matches!(ty, Type::Complex(_)));
                assert!(mixed || a.ty == b.ty, "the operands of {}", expr.text(&self.variables));
                binary(*op, self.evaluate(a)?, self.evaluate(b)?, expr.ty)?
            }
            ExprKind::Select(test, a, b) => {
                assert_eq!(a.ty, b.ty, "the sides of {}", expr.text(&self.variables));
                if self.holds(test)? { self.evaluate(a)? } else { self.evaluate(b)? }
            }
            ExprKind::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| Ok(self.evaluate(argument)?.real()));
                Value::Real(call(name, &arguments.collect::<Result<Vec<f64>, Stop>>()?))
            }
        };
        Ok(value.to(expr.ty))
    }

    fn set(&mut self, place: &Place, value: Value) -> Result<(), Stop> {
        let cell = self.locate(place, true)?;
        self.memory.insert(cell, value.to(self.variables[place.variable.0].ty));
        Ok(())
    }

    pub fn run(&mut self, mut nodes: &[Node], hook: Hook) -> Result<Next, Stop> {
        while let Some(node) = nodes.first() {
            let replaced = hook(self, nodes)?;
            if replaced.is_none()
                && let jump @ (Next::Break | Next::Continue) = self.node(node, hook)?
            {
                return Ok(jump);
            }
            nodes = &nodes[replaced.unwrap_or(1)..];
        }
        Ok(Next::Node)
    }

    fn spend(&mut self) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Stop::TooLong)?;
        Ok(())
    }

    fn node(&mut self, node: &Node, hook: Hook) -> Result<Next, Stop> {
        self.spend()?;
        match &node.kind {
            NodeKind::Declare(variable) => self.memory.retain(|cell, _| cell.0 != *variable),
            NodeKind::Assign { target, value } => {
                assert_eq!(value.ty, self.variables[target.variable.0].ty, "{}", node.text(&self.variables));
                let value = match Heap::of(value).filter(|_| Heap::is_step(node)) {
                    Some(op) => self.operate(op, target.variable),
                    None => self.evaluate(value)?,
                };
                self.set(target, value)?;
            }
            NodeKind::For { counter, start, condition, step, body, .. } => {
                let place = Place { variable: *counter, subscripts: Vec::new(), span: node.span };
                let mut value = self.evaluate(start)?;
                loop {
                    self.spend()?;
                    self.set(&place, value)?;
                    if !self.holds(condition)? || matches!(self.run(body, hook)?, Next::Break) {
                        break;
                    }
                    value = Value::Int(self.get(&(*counter, vec![0])).int() + self.evaluate(step)?.int());
                }
            }
            NodeKind::While { condition, body } => {
                while self.holds(condition)? && !matches!(self.run(body, hook)?, Next::Break) {
                    self.spend()?;
                }
            }
            NodeKind::If { condition, then, otherwise } => {
                let taken = if self.holds(condition)? { then } else { otherwise };
                return self.run(taken, hook);
            }
            NodeKind::Break => return Ok(Next::Break),
            NodeKind::Continue => return Ok(Next::Continue),
            NodeKind::Block(body) => return self.run(body, hook),
            NodeKind::Pieces(body) => return self.run(body, &|_, _| Ok(None)),
            NodeKind::Opaque { inside, .. } => {
                (0..self.memory.len()).try_for_each(|_| self.spend())?;
                self.seen.push(self.observed(&self.variables));
                for list in inside {
                    self.run(list, hook)?;
                }
            }
        }
        Ok(Next::Node)
    }
}

fn checked(value: i128, ty: Type) -> Result<Value, Stop> {
    let overflows = matches!(ty, Type::Int { signed: true, .. }) && Value::Int(value).to(ty).int() != value;
    if overflows { Err(Stop::Undefined) } else { Ok(Value::Int(value)) }
}

fn binary(op: BinaryOp, a: Value, b: Value, ty: Type) -> Result<Value, Stop> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = match (a, b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(&b)),
        _ => a.real().partial_cmp(&b.real()),
    };
    let truth = |holds: bool| Ok(Value::Int(holds.into()));
    let by_zero = Stop::Undefined;
    match (op, a, b) {
        (BinaryOp::Lt, ..) => truth(order == Some(Less)),
        (BinaryOp::Le, ..) => truth(matches!(order, Some(Less | Equal))),
        (BinaryOp::Gt, ..) => truth(order == Some(Greater)),
        (BinaryOp::Ge, ..) => truth(matches!(order, Some(Greater | Equal))),
        (BinaryOp::Eq, ..) => truth(order == Some(Equal)),
        (BinaryOp::Ne, ..) => truth(order != Some(Equal)),
        (_, Value::Int(a), Value::Int(b)) => checked(
            match op {
                BinaryOp::Add => a + b,
                BinaryOp::Sub => a - b,
                BinaryOp::Mul => a.wrapping_mul(b),
                BinaryOp::Div => a.checked_div(b).ok_or(by_zero)?,
                BinaryOp::Rem => a.checked_rem(b).ok_or(by_zero)?,
                BinaryOp::Shl | BinaryOp::Shr if !(0..64).contains(&b) => return Err(Stop::Undefined),
                BinaryOp::Shl => a << b,
                BinaryOp::Shr => a >> b,
                BinaryOp::BitAnd => a & b,
                BinaryOp::BitOr => a | b,
                _ => a ^ b,
            },
            ty,
        ),
        (BinaryOp::Add, ..) => Ok(Value::Real(a.real() + b.real())),
        (BinaryOp::Sub, ..) => Ok(Value::Real(a.real() - b.real())),
        (BinaryOp::Mul, ..) => Ok(Value::Real(a.real() * b.real())),
        _ => Ok(Value::Real(a.real() / b.real())),
    }
}

/// Functions whose meaning the model does not rely on are played by a sine.
fn call(name: &str, arguments: &[f64]) -> f64 {
    match (name.trim_end_matches('f'), arguments) {
        ("fmax", [a, b]) => *(if a > b || b.is_nan() { a } else { b }),
        ("fmin", [a, b]) => *(if a < b || b.is_nan() { a } else { b }),
        ("abs" | "labs" | "llabs" | "fabs", [a]) => a.abs(),
        ("floor", [a]) => a.floor(),
        _ => arguments.iter().sum::<f64>().sin(),
    }
}
