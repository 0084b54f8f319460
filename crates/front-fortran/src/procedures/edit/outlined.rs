//! A loop as an internal procedure of the user's. It finds types, constants, `COMMON` and modules through its host, and
//! gets the host's own variables as arguments, which gfortran then knows to be apart.

use super::shared_loop::{Sharing, variable};
use super::spelling::inquiring;
use super::writer::Piece;
use super::{Editor, lines};
use crate::procedures::procedure::is_outermost;
use crate::procedures::sites::{Copying, Head, INQUIRIES, LoopAnchor, Part, Spelling};
use crate::procedures::types::Type;
use crate::scope::{Role, is_listed};
use crate::source::Action;
use crate::tree::{ScopeId, Term, Triplet, TypeSpec};
use ir::{Expr, Passing, VarId};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub struct Outlined {
    name: String,
    /// The host's and the dummies', in order.
    arguments: Vec<String>,
    dummies: Vec<String>,
    declarations: Vec<String>,
    on_entry: Vec<String>,
    on_return: Vec<String>,
    /// The variables for the bounds of arrays, each with the declared bounds that it is for.
    bounds: Vec<(String, Option<(Part, Triplet)>)>,
    /// The statements of the host that set those.
    pub inquiries: Vec<String>,
    /// The host knows more of an array that it has allocated, and may make better vectors for that.
    has_allocatables: bool,
}

/// Those that hold the bounds of a chunk.
fn chunk_bounds(prefix: &str) -> [String; 3] {
    ["first", "last", "step"].map(|part| format!("{prefix}_{part}1"))
}

impl Outlined {
    pub fn call(&self) -> String {
        format!("call {}({})", self.name, self.arguments.join(", "))
    }

    /// `RECURSIVE` keeps its variables on the stack under any flags. It begins with a call that the compiler cannot see
    /// into, since gfortran 12 may take an optimised loop to have no effects, and drop the procedure's calls.
    fn definition(&self, body: Vec<Piece>) -> Vec<Piece> {
        let head = format!("recursive subroutine {}({})", self.name, self.dummies.join(", "));
        let bounds = self.bounds.iter().map(|(name, _)| format!("integer(8), value :: {name}"));
        let opening = [head].into_iter().chain(bounds).chain(self.declarations.clone());
        let opening = opening.chain(["call stayput_loop_escape(0_8)".into()]).chain(self.on_entry.clone());
        let closing = self.on_return.iter().cloned().chain(["end subroutine".into()]);
        [lines(opening)].into_iter().chain(body).chain([lines(closing)]).collect()
    }

    fn pass(&mut self, argument: &str, dummy: &str) {
        self.arguments.push(argument.into());
        self.dummies.push(dummy.into());
    }

    /// The variable for one bound of an array. Arrays that are declared alike share it, and so their strides.
    fn bound(&mut self, array: &str, part: Part, declared: &Triplet) -> String {
        let (Part::Lower(k) | Part::Extent(k)) = part else { unreachable!("nothing else is a bound") };
        let (inquiry, kind) =
            if part == Part::Lower(k) { ("lbound", Part::Lower(0)) } else { ("size", Part::Extent(0)) };
        let key = declared.last.is_some().then(|| (kind, declared.clone()));
        if let Some((name, _)) = self.bounds.iter().find(|(_, known)| key.is_some() && *known == key) {
            return name.clone();
        }
        let name = format!("{}_{}", self.name, self.bounds.len());
        self.inquiries.push(inquiring(array, &format!("{name} = {inquiry}({array}, {}, 8)", k + 1)));
        self.pass(&name, &name);
        self.bounds.push((name.clone(), key));
        name
    }

    /// What follows its name in its declaration.
    fn shape(&mut self, Spelling { name, entity, .. }: &Spelling) -> Option<String> {
        let (symbol, mut axes) = (&entity.found.symbol, Vec::new());
        for (k, (declared, axis)) in symbol.shape.iter().zip(&entity.value.as_ref().ok()?.axes).enumerate() {
            let mut spell = |known: &Expr, part| match known {
                Expr::Integer(number) => format!("{number}_8"),
                _ => self.bound(name, part, declared),
            };
            axes.push(match &declared.last {
                None if symbol.is("allocatable") => ":".into(),
                None => format!("{}:", spell(&axis.lower, Part::Lower(k))),
                Some(Term::Star) => format!("{}:*", spell(&axis.lower, Part::Lower(k))),
                Some(_) => {
                    let (lower, extent) = (spell(&axis.lower, Part::Lower(k)), spell(&axis.extent, Part::Extent(k)));
                    format!("{lower}:{lower} + {extent} - 1")
                }
            });
        }
        Some(if axes.is_empty() { String::new() } else { format!("({})", axes.join(", ")) })
    }

    fn add(&mut self, spelling: &Spelling, ty: &str, passing: Passing) -> Option<()> {
        let (name, symbol, shape) = (&spelling.name, &spelling.entity.found.symbol, self.shape(spelling)?);
        let kept = ["allocatable", "contiguous"].into_iter().filter(|attribute| symbol.is(attribute));
        let attributes = kept.chain((passing == Passing::Value).then_some("value")).map(|word| format!(", {word}"));
        self.declarations.push(format!("{ty}{} :: {name}{shape}", attributes.collect::<String>()));
        self.has_allocatables |= symbol.is("allocatable");
        match passing {
            Passing::Local => {}
            Passing::Value | Passing::Reference => self.pass(name, name),
            Passing::ValueResult => {
                let dummy = format!("{}_result{}", self.name, self.on_entry.len());
                self.declarations.push(format!("{ty} :: {dummy}"));
                self.on_entry.push(format!("{name} = {dummy}"));
                self.on_return.push(format!("{dummy} = {name}"));
                self.pass(name, &dummy);
            }
        }
        Some(())
    }
}

impl Editor<'_> {
    /// None if the loop is to stay in its procedure.
    pub(super) fn outlined(&self, Sharing { shared, anchor, prefix, .. }: &Sharing) -> Option<Outlined> {
        let (scopes, passing) = (self.lowering.scopes, &shared.outlined.as_ref()?.passing);
        let Copying::Loop(Head { counter: Some(counter), ty, .. }, _) = &anchor.copying else { return None };
        if !is_outermost(scopes, anchor.scope) || !self.can_move(anchor.scope, anchor.rows.clone()) {
            return None;
        }
        let mut outlined = Outlined { name: format!("body_of_{prefix}"), ..Outlined::default() };
        chunk_bounds(prefix).iter().for_each(|bound| outlined.pass(bound, bound));
        outlined.declarations.push(format!("{}, value :: {}", ty.spelling(), outlined.dummies.join(", ")));
        let mut by_name = BTreeMap::<_, Vec<(VarId, &Spelling)>>::new();
        anchor
            .spellings
            .iter()
            .for_each(|(id, spelling)| by_name.entry(&spelling.name).or_default().push((*id, spelling)));
        let rows = &self.lowering.file.rows.rows[anchor.rows.clone()];
        for (name, parts) in by_name.into_iter().filter(|(name, _)| rows.iter().any(|row| row.names.contains(name))) {
            let (id, spelling) = parts[0];
            let (found, is_own) = (&spelling.entity.found, spelling.entity.found.scope == anchor.scope);
            let is_private = parts.iter().any(|(id, _)| shared.private.iter().any(|own| variable(*own) == *id));
            let is_in_common = scopes[found.scope].common.contains(name);
            if self.is_thread_private(id) || !(is_private || (is_own && !is_in_common)) {
                continue;
            }
            let is_whole = spelling.part == Part::Whole;
            let is_number = is_whole && found.symbol.shape.is_empty();
            let has_one_name = |(id, spelling): &(VarId, &Spelling)| {
                passing.contains_key(id) || (spelling.part == Part::Hidden && found.symbol.is("dummy"))
            };
            let is_odd = found.symbol.is("pointer target optional result asynchronous")
                || (found.symbol.is("allocatable") && found.symbol.shape.is_empty())
                || matches!(spelling.part, Part::Union(_))
                || is_listed(INQUIRIES, name);
            if is_odd || !parts.iter().all(has_one_name) {
                return None;
            }
            let (ty, is_record) = match (&spelling.entity.value.as_ref().ok()?.ty, scopes.type_of(found)) {
                (Type::Record(_), (scope, TypeSpec::Derived(name, false))) if scope == anchor.scope => {
                    (format!("type({name})"), true)
                }
                (Type::Record(_) | Type::Character(_), _) => return None,
                (ty, _) => (ty.spelling(), false),
            };
            let has_pointers = spelling.entity.value.as_ref().is_ok_and(|value| value.ty.has_pointers());
            let passing = match passing.get(&id) {
                _ if name == counter && is_whole => Passing::ValueResult,
                Some(Passing::Local) if is_whole && !has_pointers => Passing::Local,
                _ if is_record || !is_whole => Passing::Reference,
                Some(&passing) if is_number => passing,
                _ => Passing::Reference,
            };
            outlined.add(spelling, &ty, passing)?;
        }
        Some(outlined)
    }

    pub(super) fn add_procedure(&mut self, anchor: &LoopAnchor, outlined: &Outlined, body: Vec<Piece>) {
        let host = &self.lowering.scopes[anchor.scope];
        outlined.bounds.iter().for_each(|(name, _)| self.declare(anchor.scope, format!("integer(8) :: {name}")));
        let first = || Vec::from_iter((host.contains == host.rows.end).then(|| lines(["contains"])));
        let pieces = self.additions.procedures.entry(host.rows.end - 1).or_insert_with(first);
        pieces.extend([Piece::LineOf(anchor.rows.start)].into_iter().chain(outlined.definition(body)));
    }

    /// Whether these rows mean the same in a procedure within their own.
    fn can_move(&self, host: ScopeId, rows: Range<usize>) -> bool {
        let (file, scopes, additions) = (self.lowering.file, self.lowering.scopes, &self.additions);
        let sees_host = |name: &String| {
            scopes.find(host, name).is_ok_and(|found| match found.symbol.role {
                Role::StatementFunction(..) => true,
                Role::Procedure(inner) => scopes[inner].host == Some(host),
                _ => false,
            })
        };
        let is_bound = |row: usize| {
            let own = &file.rows.rows[row];
            matches!(own.action, Action::Other(_))
                || additions.deferrable.contains_key(&row)
                || own.names.iter().any(sees_host)
        };
        let end = &file.source.statements[file.rows.rows[scopes[host].rows.end - 1].statement];
        end.label.is_none() && !rows.into_iter().any(is_bound)
    }

    /// The statements that do all passes by one call, and make the original dead code. Its names keep their meaning so.
    pub(super) fn calls_in_original(&self, sharing: &Sharing, outlined: &Outlined) -> Option<[Vec<String>; 2]> {
        sharing.shared.outlined.as_ref().filter(|own| own.replaces_original && !outlined.has_allocatables)?;
        let Copying::Loop(Head { bounds, .. }, _) = &sharing.anchor.copying else { return None };
        let text = self.lowering.file.original(sharing.anchor.rows.start);
        if text.string[bounds.clone()].contains(['\'', '"']) {
            return None;
        }
        let ends = text.outermost(bounds.clone(), b',').into_iter().chain([bounds.end]);
        let parts =
            ends.scan(bounds.start, |start, end| Some(text.string[std::mem::replace(start, end + 1)..end].trim()));
        let values = chunk_bounds(&sharing.prefix).into_iter().zip(parts.chain(["1"]));
        let statements = values.map(|(variable, value)| format!("{variable} = {value}"));
        Some([statements.chain([outlined.call(), "if (.false.) then".into()]).collect(), vec!["end if".into()]])
    }
}
