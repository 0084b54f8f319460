//! A generated program, as a tree that can be printed as C and made smaller.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub floating: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// `a[i][j]`, with `a` a variable-length array.
    Nested,
    /// `a[i * e + j]`.
    Flat,
    /// `a[i][j]`, with `a` a table of pointers.
    Rows,
}

/// Every dimension has the extent `e`, which is twice the largest size and a margin.
#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub element: Type,
    pub dimensions: usize,
    /// Only two dimensions are ever laid out otherwise than nested.
    pub layout: Layout,
}

#[derive(Clone)]
pub enum Node {
    Statement(String),
    /// A loop or a condition, and its body.
    Block(String, Vec<Node>),
}

#[derive(Clone)]
pub struct Program {
    pub arrays: Vec<Array>,
    pub region: Vec<Node>,
    /// In place of the usual ones.
    pub flags: Option<&'static str>,
}

impl Array {
    pub fn at(&self, subscripts: &[String]) -> String {
        match self.layout {
            Layout::Flat => format!("{}[({}) * e + {}]", self.name, subscripts[0], subscripts[1]),
            _ => format!("{}[{}]", self.name, subscripts.join("][")),
        }
    }

    fn parameter(&self) -> String {
        let (name, element) = (&self.name, self.element.name);
        match self.layout {
            Layout::Nested => format!("{element} {name}{}", "[e]".repeat(self.dimensions)),
            Layout::Flat => format!("{element} *{name}"),
            Layout::Rows => format!("{element} **{name}"),
        }
    }
}

impl Program {
    /// The program without its node number `index`, counting parents before children. None past the last.
    pub fn without(&self, mut index: usize) -> Option<Program> {
        fn remove(nodes: &mut Vec<Node>, index: &mut usize) -> bool {
            for position in 0..nodes.len() {
                if *index == 0 {
                    nodes.remove(position);
                    return true;
                }
                *index -= 1;
                if let Node::Block(_, body) = &mut nodes[position]
                    && remove(body, index)
                {
                    return true;
                }
            }
            false
        }
        let mut smaller = self.clone();
        remove(&mut smaller.region, &mut index).then_some(smaller)
    }
}

/// The most loops over the sizes around a statement.
fn depth(nodes: &[Node]) -> usize {
    let loops = |text: &str| text.split("for (").skip(1).filter(|head| !head.contains("steps")).count();
    let of_node = |node: &Node| match node {
        Node::Statement(text) => loops(text),
        Node::Block(head, body) => loops(head) + depth(body),
    };
    nodes.iter().map(of_node).max().unwrap_or(0)
}

fn print(nodes: &[Node], depth: usize, text: &mut String) {
    let indent = "    ".repeat(depth);
    for node in nodes {
        match node {
            Node::Statement(statement) => *text += &format!("{indent}{statement};\n"),
            Node::Block(head, body) => {
                *text += &format!("{indent}{head} {{\n");
                print(body, depth + 1, text);
                *text += &format!("{indent}}}\n");
            }
        }
    }
}

impl Display for Program {
    fn fmt(&self, formatter: &mut Formatter) -> fmt::Result {
        let mut region = String::new();
        print(&self.region, 1, &mut region);
        let used: Vec<_> = self.arrays.iter().filter(|array| region.contains(&format!("{}[", array.name))).collect();
        let each = |text: &dyn Fn(&Array) -> String| used.iter().map(|array| text(array)).collect::<String>();
        let make = |array: &Array| {
            let (name, element) = (&array.name, array.element.name);
            let count = vec!["e"; array.dimensions].join(" * ");
            let rows = if array.layout == Layout::Rows { format!(" ROWS({element}, {name});") } else { String::new() };
            format!("    MAKE({element}, {name}, {count});{rows}\n")
        };
        let pass = |array: &Array| match array.layout {
            Layout::Rows => format!(", {}_rows", array.name),
            _ => format!(", (void *){}", array.name),
        };
        // Past most of the usual tiles, where that takes little time, and the pages that are written fit the limit.
        let is_flat = depth(&self.region) <= 2 && used.iter().all(|array| array.dimensions <= 2);
        let large = if is_flat { "{200, 270, 1}" } else { "{50, 18, 3}" };
        let text = include_str!("template.c")
            .replace("FLAGS\n", &self.flags.map_or(String::new(), |flags| format!("// flags: {flags}\n")))
            .replace("LARGE", large)
            .replace("PARAMETERS", &each(&|array| format!(", {}", array.parameter())))
            .replace("REGION\n", &region)
            .replace(
                "LITERALLY\n",
                &region
                    .replace(";\n", "; KEEP;\n")
                    .replace(" case ", " KEEP; case ")
                    .replace(" default:", " KEEP; default:"),
            )
            .replace("MAKE_ALL\n", &each(&make))
            .replace("ARGUMENTS", &each(&pass));
        formatter.write_str(&text)
    }
}
