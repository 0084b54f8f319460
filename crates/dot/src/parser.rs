//! The grammar of DOT, by recursive descent, building the flat graph as it goes.

use crate::attributes::List;
use crate::lexer::{Keyword, Lexer, Token};
use crate::{Attribute, Attributes, Edge, Error, Graph, MAX_BYTES, MAX_DEPTH, MAX_EDGES, MAX_NODES, Node, Position};
use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// Reads one graph. A byte-order mark and any kind of line ending are accepted.
pub fn parse(text: &str) -> Result<Graph, Error> {
    if text.len() > MAX_BYTES {
        let start = Position { line: 1, column: 1 };
        return Err(Error::new(start, format!("the graph is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut lexer = Lexer::new(text);
    let (token, position) = lexer.next_token()?;
    let attributes = Attributes::default();
    let graph = Graph { name: None, directed: true, attributes, nodes: vec![], edges: vec![], position };
    let (node_index, edge_index) = Default::default();
    Parser { lexer, token, position, graph, strict: false, node_index, edge_index, subgraphs: vec![Default::default()] }
        .file()
}

#[derive(Clone, Default)]
struct Defaults {
    node: List,
    edge: List,
}

/// What a subgraph keeps, since one with a name can be opened again.
#[derive(Default)]
struct Subgraph {
    defaults: Defaults,
    nodes: BTreeSet<usize>,
    children: HashMap<String, usize>,
}

/// The braces being read.
struct Scope {
    /// The subgraphs that enclose the statement, innermost last. Empty in the outermost graph.
    path: Vec<usize>,
    defaults: Defaults,
}

/// One side of an arrow.
enum End {
    Nodes(Vec<usize>),
    Subgraph(usize),
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    position: Position,
    graph: Graph,
    strict: bool,
    node_index: HashMap<Cow<'a, str>, usize>,
    /// The edges that a later statement can name again: all in a strict graph, and otherwise those with a `key`.
    edge_index: HashMap<(usize, usize, Option<Arc<str>>), usize>,
    /// The first stands for the outermost graph.
    subgraphs: Vec<Subgraph>,
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Result<Token<'a>, Error> {
        let (token, position) = self.lexer.next_token()?;
        self.position = position;
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn eat(&mut self, token: Token) -> Result<bool, Error> {
        Ok(self.token == token && self.advance().map(|_| true)?)
    }

    fn expected(&self, what: &str) -> Error {
        Error::new(self.position, format!("expected {what}, found {}", self.token))
    }

    fn optional_id(&mut self) -> Result<Option<Cow<'a, str>>, Error> {
        let (Token::Id(text) | Token::Html(text)) = &mut self.token else { return Ok(None) };
        let text = std::mem::take(text);
        self.advance()?;
        Ok(Some(text))
    }

    fn id(&mut self, what: &str) -> Result<Cow<'a, str>, Error> {
        self.optional_id()?.ok_or_else(|| self.expected(what))
    }

    fn file(mut self) -> Result<Graph, Error> {
        self.strict = self.eat(Token::Keyword(Keyword::Strict))?;
        self.graph.directed = self.eat(Token::Keyword(Keyword::Digraph))?;
        if !self.graph.directed && !self.eat(Token::Keyword(Keyword::Graph))? {
            return Err(self.expected("`digraph`"));
        }
        self.graph.name = self.optional_id()?.map(Cow::into_owned);
        self.body(Scope { path: vec![], defaults: Defaults::default() })?;
        self.eat(Token::Symbol(';'))?;
        if self.token != Token::End {
            return Err(self.expected("nothing after the graph's closing `}`"));
        }
        Ok(self.graph)
    }

    fn body(&mut self, mut scope: Scope) -> Result<(), Error> {
        let opening = self.position;
        if !self.eat(Token::Symbol('{'))? {
            return Err(self.expected("`{`"));
        }
        while !self.eat(Token::Symbol('}'))? {
            if self.token == Token::End {
                return Err(Error::new(opening, "this `{` is never closed"));
            }
            if !self.eat(Token::Symbol(';'))? {
                self.statement(&mut scope)?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, scope: &mut Scope) -> Result<(), Error> {
        if let Token::Keyword(keyword @ (Keyword::Graph | Keyword::Node | Keyword::Edge)) = self.token {
            return self.defaults(keyword, scope);
        }
        let position = self.position;
        let first = match self.optional_id()? {
            Some(name) if self.token == Token::Symbol('=') => {
                let attribute = self.attribute(&name)?;
                return if scope.path.is_empty() { self.graph.attributes.own.set(attribute) } else { Ok(()) };
            }
            Some(name) => self.node_list(name, position, scope)?,
            None => self.subgraph(scope)?,
        };
        let (mut ends, mut arrows) = (vec![first], vec![]);
        while let Some(arrow) = self.arrow()? {
            arrows.push(arrow);
            let position = self.position;
            ends.push(match self.optional_id()? {
                Some(name) => self.node_list(name, position, scope)?,
                None => self.subgraph(scope)?,
            });
        }
        let own = self.attribute_lists()?;
        if let [End::Nodes(nodes)] = &ends[..] {
            return nodes.iter().try_for_each(|&node| self.graph.nodes[node].attributes.own.merge(&own));
        }
        let attributes = Attributes { defaults: scope.defaults.edge.clone(), own };
        ends.windows(2).zip(arrows).try_for_each(|(pair, arrow)| self.connect(&pair[0], &pair[1], &attributes, arrow))
    }

    fn arrow(&mut self) -> Result<Option<Position>, Error> {
        let (Token::Arrow { directed }, position) = (&self.token, self.position) else { return Ok(None) };
        if *directed != self.graph.directed {
            return Err(self.expected(if self.graph.directed { "`->` in a `digraph`" } else { "`--` in a `graph`" }));
        }
        self.advance()?;
        Ok(Some(position))
    }

    fn defaults(&mut self, keyword: Keyword, scope: &mut Scope) -> Result<(), Error> {
        let word = self.advance()?;
        if self.token != Token::Symbol('[') {
            return Err(self.expected(&format!("`[` after {word} (as a name it needs double quotes)")));
        }
        let list = self.attribute_lists()?;
        let kept = &mut self.subgraphs[scope.path.last().copied().unwrap_or(0)].defaults;
        match keyword {
            Keyword::Node => kept.node.merge(&list).and_then(|()| scope.defaults.node.merge(&list)),
            Keyword::Edge => kept.edge.merge(&list).and_then(|()| scope.defaults.edge.merge(&list)),
            _ if scope.path.is_empty() => self.graph.attributes.own.merge(&list),
            _ => Ok(()),
        }
    }

    fn attribute_lists(&mut self) -> Result<List, Error> {
        let mut list = List::default();
        while self.eat(Token::Symbol('['))? {
            while !self.eat(Token::Symbol(']'))? {
                let name = self.id("an attribute or `]`")?;
                list.set(self.attribute(&name)?)?;
                while self.eat(Token::Symbol(','))? || self.eat(Token::Symbol(';'))? {}
            }
        }
        Ok(list)
    }

    fn attribute(&mut self, name: &str) -> Result<Attribute, Error> {
        if !self.eat(Token::Symbol('='))? {
            let name = Token::Id(name.into());
            return Err(self.expected(&format!("`=` after {name} (a value with commas or spaces needs double quotes)")));
        }
        let (position, html) = (self.position, matches!(self.token, Token::Html(_)));
        Ok(Attribute { name: name.into(), value: self.id("a value")?.into(), html, position })
    }

    /// Reads the rest of `a:port, b, c`. Ports only matter to a drawing, and are dropped.
    fn node_list(&mut self, first: Cow<'a, str>, position: Position, scope: &Scope) -> Result<End, Error> {
        let mut nodes = vec![self.node(first, position, scope)?];
        loop {
            if self.eat(Token::Symbol(':'))? {
                self.id("a port")?;
            } else if self.eat(Token::Symbol(','))? {
                let (position, name) = (self.position, self.id("a node")?);
                nodes.push(self.node(name, position, scope)?);
            } else {
                return Ok(End::Nodes(nodes));
            }
        }
    }

    fn node(&mut self, name: Cow<'a, str>, position: Position, scope: &Scope) -> Result<usize, Error> {
        let nodes = &mut self.graph.nodes;
        let index = *self.node_index.entry(name).or_insert_with_key(|name| {
            let attributes = Attributes { defaults: scope.defaults.node.clone(), own: List::default() };
            nodes.push(Node { name: name.to_string(), attributes, position });
            nodes.len() - 1
        });
        if index >= MAX_NODES {
            return Err(Error::new(position, format!("more than {MAX_NODES} nodes")));
        }
        for &subgraph in scope.path.iter().rev() {
            if !self.subgraphs[subgraph].nodes.insert(index) {
                break;
            }
        }
        Ok(index)
    }

    fn subgraph(&mut self, outer: &Scope) -> Result<End, Error> {
        if outer.path.len() == MAX_DEPTH {
            return Err(Error::new(self.position, format!("subgraphs nest more than {MAX_DEPTH} deep")));
        }
        let name = match self.eat(Token::Keyword(Keyword::Subgraph))? {
            true => self.optional_id()?,
            false if self.token == Token::Symbol('{') => None,
            false => return Err(self.expected("a node or a subgraph")),
        };
        let fresh = self.subgraphs.len();
        let siblings = &mut self.subgraphs[outer.path.last().copied().unwrap_or(0)].children;
        let index = name.map_or(fresh, |name| *siblings.entry(name.into_owned()).or_insert(fresh));
        if index == fresh {
            if fresh > MAX_NODES {
                return Err(Error::new(self.position, format!("more than {MAX_NODES} subgraphs")));
            }
            self.subgraphs.push(Subgraph::default());
        }
        let mut defaults = outer.defaults.clone();
        defaults.node.merge(&self.subgraphs[index].defaults.node)?;
        defaults.edge.merge(&self.subgraphs[index].defaults.edge)?;
        self.body(Scope { path: [&outer.path[..], &[index]].concat(), defaults })?;
        Ok(End::Subgraph(index))
    }

    fn members<'e>(&self, end: &'e End) -> Cow<'e, [usize]> {
        match end {
            End::Nodes(nodes) => nodes.into(),
            End::Subgraph(index) => self.subgraphs[*index].nodes.iter().copied().collect(),
        }
    }

    fn connect(&mut self, tail: &End, head: &End, attributes: &Attributes, position: Position) -> Result<(), Error> {
        let (tails, heads) = (self.members(tail), self.members(head));
        if tails.len().saturating_mul(heads.len()) > MAX_EDGES - self.graph.edges.len() {
            return Err(Error::new(position, format!("more than {MAX_EDGES} edges")));
        }
        let key = attributes.own.find("key").filter(|_| !self.strict).map(|key| &key.value);
        for (from, to) in tails.iter().flat_map(|&from| heads.iter().map(move |&to| (from, to))) {
            let fresh = self.graph.edges.len();
            let mut index = fresh;
            if self.strict || key.is_some() {
                let (first, second) = if self.graph.directed || from <= to { (from, to) } else { (to, from) };
                index = *self.edge_index.entry((first, second, key.cloned())).or_insert(fresh);
            }
            match self.graph.edges.get_mut(index) {
                Some(edge) => edge.attributes.own.merge(&attributes.own)?,
                None => self.graph.edges.push(Edge { from, to, attributes: attributes.clone(), position }),
            }
        }
        Ok(())
    }
}
