//! Attribute lists. Defaults, and the list of a statement that makes many edges, are shared rather than copied.

use crate::{Error, Position};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Arc<str>,
    pub value: Arc<str>,
    /// Whether the value stood in angle brackets, as an HTML label does.
    pub html: bool,
    /// Where the value stands.
    pub position: Position,
}

/// Attributes with distinct names, cheap to clone.
#[derive(Clone, Debug, Default)]
pub(crate) struct List(Option<Arc<Vec<Attribute>>>);

/// The most attributes given to one node, edge or graph, and the most defaults.
pub const MAX_ATTRIBUTES: usize = 128;

impl List {
    fn as_slice(&self) -> &[Attribute] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Attribute> {
        self.as_slice().iter().find(|attribute| &*attribute.name == name)
    }

    pub(crate) fn set(&mut self, attribute: Attribute) -> Result<(), Error> {
        let list = Arc::make_mut(self.0.get_or_insert_with(|| Arc::new(Vec::with_capacity(1))));
        match list.iter().position(|old| old.name == attribute.name) {
            Some(index) => list[index] = attribute,
            None if list.len() < MAX_ATTRIBUTES => list.push(attribute),
            None => return Err(Error::new(attribute.position, format!("more than {MAX_ATTRIBUTES} attributes"))),
        }
        Ok(())
    }

    pub(crate) fn merge(&mut self, newer: &List) -> Result<(), Error> {
        if self.0.is_none() {
            self.clone_from(newer);
            return Ok(());
        }
        newer.as_slice().iter().try_for_each(|attribute| self.set(attribute.clone()))
    }
}

/// The attributes of a node, an edge or a graph, with the defaults in force at its first mention.
///
/// An empty value counts as absent: that is how Graphviz saves an object to which a default does not apply.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub(crate) defaults: List,
    pub(crate) own: List,
}

impl Attributes {
    /// The value of the attribute with exactly this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.find(name).map(|attribute| &*attribute.value)
    }

    /// The attribute with exactly this name.
    pub fn find(&self, name: &str) -> Option<&Attribute> {
        self.own.find(name).or_else(|| self.defaults.find(name)).filter(|attribute| !attribute.value.is_empty())
    }

    /// The attribute with this name in any ASCII case, such as `Weight` for `weight`. A default comes last.
    pub fn find_ignoring_case(&self, name: &str) -> Option<&Attribute> {
        self.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(name))
    }

    /// The object's own attributes, then the defaults that they do not override.
    pub fn iter(&self) -> impl Iterator<Item = &Attribute> {
        let inherited = self.defaults.as_slice().iter().filter(|default| self.own.find(&default.name).is_none());
        self.own.as_slice().iter().chain(inherited).filter(|attribute| !attribute.value.is_empty())
    }
}
