//! Loops that scan sets, and the integer formulas in them, as plain Rust values.

use crate::{Dim, Error, PwAff, Result, Set, UnionMap, Val};

/// An operator of a [`Formula`]. Truth values are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    And,
    Or,
    Max,
    Min,
    Neg,
    Add,
    Sub,
    Mul,
    /// A quotient that is exact, or whose dividend is not negative.
    Div,
    /// A quotient rounded down; the divisor is positive.
    FloorDiv,
    /// A remainder whose dividend is not negative, or that is only compared with zero.
    Rem,
    Select,
    Eq,
    Le,
    Lt,
    Ge,
    Gt,
}

/// An integer expression in parameters and loop counters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    Int(i64),
    Name(String),
    Apply(Op, Vec<Formula>),
}

/// A loop nest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ast {
    For {
        counter: String,
        start: Formula,
        condition: Formula,
        step: i64,
        body: Box<Ast>,
    },
    /// A loop of one iteration.
    Let {
        counter: String,
        value: Formula,
        body: Box<Ast>,
    },
    If {
        condition: Formula,
        then: Box<Ast>,
        otherwise: Option<Box<Ast>>,
    },
    Block(Vec<Ast>),
    /// One element of the scanned set of this name.
    Visit {
        name: String,
        coordinates: Vec<Formula>,
    },
}

object! {
    Build: isl_ast_build_copy, isl_ast_build_free
}
object! {
    Node: isl_ast_node_copy, isl_ast_node_free
}
object! {
    NodeList: isl_ast_node_list_copy, isl_ast_node_list_free
}
object! {
    Expr: isl_ast_expr_copy, isl_ast_expr_free
}
object! {
    Id: isl_id_copy, isl_id_free
}

methods!(Node {
    kind = isl_ast_node_get_type(keep) -> usize;
    counter = isl_ast_node_for_get_iterator(keep) -> Expr;
    start = isl_ast_node_for_get_init(keep) -> Expr;
    bound = isl_ast_node_for_get_cond(keep) -> Expr;
    step = isl_ast_node_for_get_inc(keep) -> Expr;
    body = isl_ast_node_for_get_body(keep) -> Node;
    runs_once = isl_ast_node_for_is_degenerate(keep) -> bool;
    condition = isl_ast_node_if_get_cond(keep) -> Expr;
    then = isl_ast_node_if_get_then_node(keep) -> Node;
    has_otherwise = isl_ast_node_if_has_else_node(keep) -> bool;
    otherwise = isl_ast_node_if_get_else_node(keep) -> Node;
    children = isl_ast_node_block_get_children(keep) -> NodeList;
    call = isl_ast_node_user_get_expr(keep) -> Expr;
});
foreach!(NodeList { nodes = isl_ast_node_list_foreach -> Node });

methods!(Expr {
    kind = isl_ast_expr_get_type(keep) -> usize;
    operator = isl_ast_expr_op_get_type(keep) -> usize;
    arity = isl_ast_expr_op_get_n_arg(keep) -> usize;
    argument = isl_ast_expr_op_get_arg(keep, plain position: usize) -> Expr;
    id = isl_ast_expr_id_get_id(keep) -> Id;
    value = isl_ast_expr_int_get_val(keep) -> Val;
});

methods!(Id { name = isl_id_get_name(keep) -> String; });

/// In the order of `enum isl_ast_expr_op_type`.
#[rustfmt::skip]
const OPERATORS: [Op; 22] = [
    Op::And, Op::And, Op::Or, Op::Or, Op::Max, Op::Min, Op::Neg, Op::Add, Op::Sub, Op::Mul, Op::Div,
    Op::FloorDiv, Op::Div, Op::Rem, Op::Rem, Op::Select, Op::Select, Op::Eq, Op::Le, Op::Lt, Op::Ge, Op::Gt,
];

impl Expr {
    fn arguments(&self, first: usize) -> Result<Vec<Formula>> {
        (first..self.arity()?).map(|position| self.argument(position)?.formula()).collect()
    }

    fn formula(&self) -> Result<Formula> {
        match self.kind()? {
            0 => match OPERATORS.get(self.operator()?) {
                Some(op) => Ok(Formula::Apply(*op, self.arguments(0)?)),
                None => Err(Error::Invalid("an operator that is not arithmetic".into())),
            },
            1 => Ok(Formula::Name(self.id()?.name()?)),
            _ => Ok(Formula::Int(self.value()?.to_i64()?)),
        }
    }
}

impl Node {
    fn ast(&self) -> Result<Ast> {
        Ok(match self.kind()? {
            1 => {
                let (counter, start) = (self.counter()?.id()?.name()?, self.start()?.formula()?);
                let body = Box::new(self.body()?.ast()?);
                if self.runs_once()? {
                    Ast::Let { counter, value: start, body }
                } else {
                    let (condition, step) = (self.bound()?.formula()?, self.step()?.value()?.to_i64()?);
                    Ast::For { counter, start, condition, step, body }
                }
            }
            2 => Ast::If {
                condition: self.condition()?.formula()?,
                then: Box::new(self.then()?.ast()?),
                otherwise: if self.has_otherwise()? { Some(Box::new(self.otherwise()?.ast()?)) } else { None },
            },
            3 => Ast::Block(self.children()?.nodes()?.iter().map(Node::ast).collect::<Result<_>>()?),
            _ => {
                let call = self.call()?;
                let mut name = call.argument(0)?.id()?.name()?;
                name.truncate(name.find(PIECE).unwrap_or(name.len()));
                Ast::Visit { name, coordinates: call.arguments(1)? }
            }
        })
    }
}

/// Stands between the name of a set and the number of one of its pieces.
const PIECE: char = '#';

/// Gives each piece of a set with strides a name of its own, so that isl cannot merge them wrongly: see `coalesce`.
fn in_pieces(schedule: &UnionMap) -> Result<UnionMap> {
    let mut all = UnionMap::empty()?;
    for map in schedule.maps()? {
        if !map.mixes_strides()? {
            all = all.union(&map.to_union()?)?;
            continue;
        }
        let pieces = map.coalesce()?.wrap()?.compute_divs()?.make_disjoint()?.unwrap()?.basic_maps()?;
        for (k, piece) in pieces.iter().enumerate() {
            let name = format!("{}{PIECE}{k}", map.name(Dim::In)?);
            all = all.union(&piece.to_map()?.set_name(Dim::In, &name)?.to_union()?)?;
        }
    }
    Ok(all)
}

fn build(context: &Set) -> Result<Build> {
    call!(isl_ast_build_from_context(take context: &Set) -> Build)
}

impl Ast {
    /// Loops that visit the domain of `schedule` in the lexicographic order of its range, which is one unnamed
    /// space. The loop over dimension `k` counts with `ck`. `context` holds what is known of the parameters.
    /// Each set is visited at one place in the code, unless its own shape needs several.
    pub fn scan(schedule: &UnionMap, context: &Set) -> Result<Ast> {
        let Some(first) = schedule.maps()?.into_iter().next() else {
            return Ok(Ast::Block(Vec::new()));
        };
        let names: Vec<String> = (0..first.dim(Dim::Out)?).map(|k| format!("c{k}")).collect();
        let options: UnionMap = format!("{{ [{}] -> atomic[any] }}", names.join(", ")).parse()?;
        let (build, options, schedule) = (build(context)?, &options, &in_pieces(schedule)?);
        let build = call!(isl_ast_build_set_options(take build: &Build, take options: &UnionMap) -> Build)?;
        call!(isl_ast_build_node_from_schedule_map(keep build: &Build, take schedule: &UnionMap) -> Node)?.ast()
    }
}

impl Formula {
    /// The test for a set of parameter values, given `context`.
    pub fn of_set(set: &Set, context: &Set) -> Result<Formula> {
        let set = &set.align_params(&context.space()?)?;
        let build = build(&context.align_params(&set.space()?)?)?;
        call!(isl_ast_build_expr_from_set(keep build: &Build, take set: &Set) -> Expr)?.formula()
    }

    /// The value of a function of the parameters, wherever it is defined within `context`.
    pub fn of_function(function: &PwAff, context: &Set) -> Result<Formula> {
        let build = build(&context.align_params(&function.domain()?.space()?)?)?;
        call!(isl_ast_build_expr_from_pw_aff(keep build: &Build, take function: &PwAff) -> Expr)?.formula()
    }

    /// The value, or `None` if a name has none or the arithmetic overflows.
    pub fn evaluate(&self, value_of: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
        let (op, arguments) = match self {
            Formula::Int(value) => return Some(*value),
            Formula::Name(name) => return value_of(name),
            Formula::Apply(op, arguments) => (op, arguments),
        };
        let values: Vec<i64> = arguments.iter().map(|argument| argument.evaluate(value_of)).collect::<Option<_>>()?;
        match (op, values.as_slice()) {
            (Op::Max, _) => values.iter().copied().max(),
            (Op::Min, _) => values.iter().copied().min(),
            (Op::And, _) => Some(values.iter().all(|value| *value != 0).into()),
            (Op::Or, _) => Some(values.iter().any(|value| *value != 0).into()),
            (Op::Add, _) => values.iter().try_fold(0i64, |sum, value| sum.checked_add(*value)),
            (Op::Neg, [a]) => a.checked_neg(),
            (Op::Sub, [a, b]) => a.checked_sub(*b),
            (Op::Mul, [a, b]) => a.checked_mul(*b),
            (Op::Div, [a, b]) => a.checked_div(*b),
            (Op::FloorDiv, [a, b]) => a.checked_div_euclid(*b),
            (Op::Rem, [a, b]) => a.checked_rem(*b),
            (Op::Select, [condition, a, b]) => Some(if *condition != 0 { *a } else { *b }),
            (Op::Eq, [a, b]) => Some((a == b).into()),
            (Op::Le, [a, b]) => Some((a <= b).into()),
            (Op::Lt, [a, b]) => Some((a < b).into()),
            (Op::Ge, [a, b]) => Some((a >= b).into()),
            (Op::Gt, [a, b]) => Some((a > b).into()),
            _ => None,
        }
    }
}
