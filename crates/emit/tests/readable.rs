//! The generated C of examples is fit to be read.

/// With a plan for ranks.
fn generated(example: &str, file: &str) -> String {
    let unit = front_c::parse(format!("../../examples/{example}.c").as_ref(), &[]).unwrap();
    let kernel = region::kernels(&unit.regions[0]).0.remove(0);
    let wanted = plan::Options { ranks: true, ..Default::default() };
    let kernel = plan::prepare(kernel, &wanted, &Default::default());
    let plan = plan::plan(&kernel, &wanted, &Default::default()).plan.unwrap();
    assert!(plan.distribution.is_some(), "{example}");
    let options = emit::Options { name: "stayput_0123456789abcdef".into(), file: file.into(), ..Default::default() };
    emit::kernel(&kernel, &plan, &options).unwrap().text()
}

#[test]
fn lines_are_short_numbers_are_small_and_functions_are_explained() {
    for example in ["jacobi-2d", "matmul", "lu", "smith-waterman", "table-lookup"] {
        let text = generated(example, &format!("examples/{example}.c"));
        let lines = Vec::from_iter(text.lines());
        assert_eq!(lines.iter().find(|line| line.len() > 120), None);
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric());
        assert_eq!(
            words.find(|word| word.trim_end_matches('L').parse::<u64>().is_ok_and(|number| number > 1 << 32)),
            None
        );
        let heads = Vec::from_iter(
            lines.windows(2).filter(|pair| !pair[1].starts_with([' ', '#', '/']) && pair[1].contains('(')),
        );
        assert!(heads.len() >= 8, "{example}");
        assert_eq!(heads.iter().find(|pair| !pair[0].ends_with("*/")), None);
    }
}

#[test]
fn statements_keep_the_users_names_and_the_files_name_stays_text() {
    let text = generated("jacobi-2d", "a*/b??/\n\".c");
    assert!(text.contains("v[i * v_stride0 + j] = 0.5 * u[i * u_stride0 + j]"), "{text}");
    assert!(text.contains("/* Tiles of up to 32 along t. */"), "{text}");
    assert!(text.contains(r#"of a\052/b\077\077/\012".c ---- */"#), "{text}");
    assert!(text.contains(r#".file = "a\052/b\077\077/\012\042.c""#), "{text}");
}
