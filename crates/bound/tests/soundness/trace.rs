//! Runs a region with a table of last writers, and records its graph of values.

use crate::programs::Program;
use count::Values;
use region::{BinaryOp, Expr, ExprKind, Home, Node, NodeKind, Place, Region, UnaryOp, VarId};
use std::collections::{BTreeSet, HashMap};

#[derive(Default)]
pub struct Vertex {
    pub operands: Vec<usize>,
    /// Zero for an input.
    pub line: u32,
    /// Of the loops around it.
    pub counters: Vec<i64>,
}

/// Its vertices are in the order of the source.
#[derive(Default)]
pub struct Trace {
    pub vertices: Vec<Vertex>,
    pub inputs: HashMap<(usize, Vec<i64>), usize>,
}

struct Interpreter<'a> {
    region: &'a Region,
    sizes: &'a Values,
    /// Lines whose assignments are copies, or parts of the next one.
    transparent: &'a dyn Fn(u32) -> bool,
    counters: Vec<(VarId, i64)>,
    memory: HashMap<(usize, Vec<i64>), Vec<usize>>,
    trace: Trace,
}

impl Trace {
    /// Every assignment makes a value.
    pub fn literal(program: &Program, sizes: &Values) -> Trace {
        Trace::record(&program.region, sizes, &|_| false)
    }

    pub fn record(region: &Region, sizes: &Values, transparent: &dyn Fn(u32) -> bool) -> Trace {
        let (counters, memory, trace) = Default::default();
        let mut interpreter = Interpreter { region, sizes, transparent, counters, memory, trace };
        region.body.iter().for_each(|node| interpreter.run(node, None));
        interpreter.trace
    }

    pub fn readers(&self) -> Vec<Vec<usize>> {
        let mut readers = vec![Vec::new(); self.vertices.len()];
        for (index, vertex) in self.vertices.iter().enumerate() {
            vertex.operands.iter().for_each(|&operand| readers[operand].push(index));
        }
        readers
    }

    pub fn ancestors(&self, vertex: usize) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![vertex]);
        while let Some(next) = pending.pop() {
            pending.extend(self.vertices[next].operands.iter().filter(|&&operand| found.insert(operand)));
        }
        found
    }

    /// The least fast memory in which it can run.
    pub fn most_operands(&self) -> usize {
        self.vertices.iter().map(|vertex| vertex.operands.len()).max().unwrap_or(0)
    }
}

impl Interpreter<'_> {
    fn scalar(&self, variable: VarId) -> Option<i64> {
        let counter = self.counters.iter().find(|(counter, _)| *counter == variable);
        counter.map(|(_, value)| *value).or_else(|| self.sizes.get(&self.region.variables[variable.0].name).copied())
    }

    /// Data have made-up values between 0 and 3.
    fn value(&self, expr: &Expr) -> i64 {
        match &expr.kind {
            ExprKind::Int(value) => *value as i64,
            ExprKind::Load(place) => self.scalar(place.variable).unwrap_or_else(|| {
                (self.element(place).1.iter().fold(place.variable.0 as i64, |hash, index| hash * 5 + index) / 2)
                    .rem_euclid(4)
            }),
            ExprKind::Convert(inner) => self.value(inner),
            ExprKind::Unary(UnaryOp::Neg, inner) => -self.value(inner),
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                match op {
                    BinaryOp::Add => left + right,
                    BinaryOp::Sub => left - right,
                    BinaryOp::Mul => left * right,
                    BinaryOp::Div => left / right,
                    BinaryOp::Rem => left % right,
                    BinaryOp::Lt => (left < right).into(),
                    BinaryOp::Le => (left <= right).into(),
                    BinaryOp::Ge => (left >= right).into(),
                    BinaryOp::And => (left != 0 && right != 0).into(),
                    BinaryOp::Ne => (left != right).into(),
                    _ => panic!("{op:?} is not interpreted"),
                }
            }
            other => panic!("{other:?} is not interpreted"),
        }
    }

    fn element(&self, place: &Place) -> (usize, Vec<i64>) {
        (place.variable.0, place.subscripts.iter().map(|subscript| self.value(subscript)).collect())
    }

    fn read(&mut self, expr: &Expr, operands: &mut BTreeSet<usize>) {
        expr.walk_places(&mut |place| {
            if self.scalar(place.variable).is_none() {
                let element = self.element(place);
                let Trace { vertices, inputs } = &mut self.trace;
                operands.extend(
                    self.memory
                        .entry(element.clone())
                        .or_insert_with(|| {
                            assert_eq!(self.region.variables[element.0].home, Home::Program);
                            inputs.insert(element, vertices.len());
                            vertices.push(Vertex::default());
                            vec![vertices.len() - 1]
                        })
                        .iter(),
                );
            }
        });
    }

    /// `test` is a condition on data around the node.
    fn run(&mut self, node: &Node, test: Option<&Expr>) {
        match &node.kind {
            NodeKind::Assign { target, value } => self.assign(node.span.line, target, value, test),
            NodeKind::For { counter, start, condition, step, body, .. } => {
                self.counters.push((*counter, self.value(start)));
                while self.value(condition) != 0 {
                    body.iter().for_each(|node| self.run(node, test));
                    self.counters.last_mut().unwrap().1 += self.value(step);
                }
                self.counters.pop();
            }
            NodeKind::If { condition, then, .. } => {
                let on_data = condition
                    .any(&|part| matches!(&part.kind, ExprKind::Load(place) if self.scalar(place.variable).is_none()));
                if on_data || self.value(condition) != 0 {
                    then.iter().for_each(|node| self.run(node, on_data.then_some(condition)));
                }
            }
            _ => node.lists().into_iter().flatten().for_each(|node| self.run(node, test)),
        }
    }

    /// A test that looks at the target counts as always passing: the assignment is a minimum.
    fn assign(&mut self, line: u32, target: &Place, value: &Expr, test: Option<&Expr>) {
        let mut operands = BTreeSet::new();
        test.iter().for_each(|test| self.read(test, &mut operands));
        let is_target =
            |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if self.element(place) == self.element(target));
        let passes = test.is_none_or(|test| test.any(&is_target) || self.value(test) != 0);
        if passes {
            target.subscripts.iter().chain([value]).for_each(|expr| self.read(expr, &mut operands));
        }
        let mut values = Vec::from_iter(operands);
        if !(self.transparent)(line) {
            let counters = self.counters.iter().map(|(_, value)| *value).collect();
            let operands = std::mem::replace(&mut values, vec![self.trace.vertices.len()]);
            self.trace.vertices.push(Vertex { operands, line, counters });
        }
        if passes {
            self.memory.insert(self.element(target), values);
        }
    }
}
