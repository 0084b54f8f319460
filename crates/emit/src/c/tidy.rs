//! Makes a function's body shorter, and leaves its meaning alone.
//!
//! ```text
//! before  const long unused = 1;
//!         { for (long i = n > 2 && m > 0 ? 1 : HUGE, last = n > 2 && m > 0 ? n : -HUGE; ...
//! after   const int exists0 = n > 2 && m > 0;
//!         for (long i = exists0 ? 1 : HUGE, last = exists0 ? n : -HUGE; ...
//! ```

use super::expr::Expr;
use super::name::Name;
use super::stmt::{Block, Head, Stmt, var};
use region::BinaryOp;
use std::collections::BTreeSet;

pub(super) fn tidy(body: &mut Block) {
    drop_unused_constants(body);
    drop_braces(body, false);
    name_guards(body, &mut 0);
}

/// Gives the names that what is left mentions.
fn drop_unused_constants(block: &mut Block) -> BTreeSet<Name> {
    let mut used = BTreeSet::new();
    for stmt in block.0.iter_mut().rev() {
        stmt.blocks_mut().into_iter().for_each(|inner| used.extend(drop_unused_constants(inner)));
        if let Stmt::Constants(variables) = stmt {
            for k in (0..variables.len()).rev() {
                match used.remove(&variables[k].name) {
                    true => used.extend(variables[k].expressions().flat_map(Expr::names).cloned()),
                    false => _ = variables.remove(k),
                }
            }
        } else {
            used.extend(stmt.expressions().into_iter().flat_map(Expr::names).cloned());
        }
    }
    block.0.retain(|stmt| !matches!(stmt, Stmt::Constants(variables) if variables.is_empty()));
    used
}

fn declares(stmts: &[Stmt]) -> bool {
    stmts.iter().any(|stmt| matches!(stmt, Stmt::Declare(_) | Stmt::Constants(_) | Stmt::Enum(_)))
}

/// Those around no declaration, and those that end with a scope that has none. A function's parameters are in the
/// scope of its body, which is thus not `nested`.
fn drop_braces(block: &mut Block, is_nested: bool) {
    let count = block.0.len();
    for (k, mut stmt) in std::mem::take(&mut block.0).into_iter().enumerate() {
        stmt.blocks_mut().into_iter().for_each(|inner| drop_braces(inner, true));
        match stmt {
            Stmt::Block(inner) if !declares(&inner.0) || (is_nested && k + 1 == count && !declares(&block.0)) => {
                block.append(inner)
            }
            _ => block.push(stmt),
        }
    }
}

/// Computes the test of each [`Expr::Bound`] ahead of its statement, and once for neighbouring statements.
fn name_guards(block: &mut Block, count: &mut usize) {
    let mut known: Vec<(Expr, Name)> = Vec::new();
    for mut stmt in std::mem::take(&mut block.0) {
        let changed = changed_by(&stmt);
        let is_steady = |guard: &Expr| !guard.names().iter().any(|name| changed.contains(name));
        known.retain(|(guard, _)| is_steady(guard));
        let mut pending = evaluated_first(&mut stmt);
        pending.reverse();
        while let Some(expr) = pending.pop() {
            if let Expr::Bound(parts) = expr
                && matches!(parts[0], Expr::Binary(BinaryOp::And | BinaryOp::Or, _))
                && is_steady(&parts[0])
            {
                let place = known.iter().position(|(guard, _)| *guard == parts[0]).unwrap_or(known.len());
                if place == known.len() {
                    let name = Name::from(format!("exists{count}"));
                    *count += 1;
                    block.constant(var("int", &name).init(&parts[0]));
                    known.push((parts[0].clone(), name));
                }
                parts[0] = known[place].1.clone().into();
            }
            pending.extend(expr.unconditional_operands_mut().into_iter().rev());
        }
        for inner in stmt.blocks_mut() {
            name_guards(inner, count);
            known.clear();
        }
        block.push(stmt);
    }
}

/// The expressions that are evaluated once when a statement begins.
fn evaluated_first(stmt: &mut Stmt) -> Vec<&mut Expr> {
    let variables = match stmt {
        Stmt::Declare(variables) | Stmt::Constants(variables) => variables,
        Stmt::Loop { head, .. } => match &mut **head {
            Head::For { variables, .. } => variables,
            Head::While(_) | Head::Macro(_) => return Vec::new(),
        },
        Stmt::Eval(expr) | Stmt::Return(Some(expr)) | Stmt::If { test: expr, .. } => return vec![expr],
        _ => return Vec::new(),
    };
    variables.iter_mut().flat_map(|variable| &mut variable.value).collect()
}

/// The variables that a statement declares or may assign to, outside its blocks.
fn changed_by(stmt: &Stmt) -> BTreeSet<Name> {
    let mut changed = BTreeSet::from_iter(stmt.variables().iter().map(|variable| variable.name.clone()));
    let mut look = |part: &Expr| {
        let target = match part {
            Expr::Increment(_) => part,
            Expr::Assign(_, sides) => &sides[0],
            Expr::Prefix("&", operand) => operand,
            _ => return,
        };
        if let Expr::Name(name) | Expr::Increment(name) = target {
            changed.insert(name.clone());
        }
    };
    stmt.expressions().into_iter().for_each(|expr| expr.walk(&mut look));
    changed
}
