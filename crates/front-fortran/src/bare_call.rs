//! The call of a C function without arguments.

/// The statements that call a C function without arguments.
pub fn bare_call(name: &str) -> Vec<String> {
    let interface = format!("interface\n  pure subroutine {name}() bind(c)\n  end subroutine\nend interface");
    format!("block\n{interface}\ncall {name}()\nend block").lines().map(String::from).collect()
}
