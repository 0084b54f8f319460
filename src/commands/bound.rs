//! `stayput bound`: lower bounds on data movement, and the checking of their certificates.

use crate::program::SourceArgs;
use crate::sizes::{self, LARGEST_NUMBER, whole};
use crate::{output, remarks};
use anyhow::{Context, Result, anyhow, bail, ensure};
use bound::{Bound, RegionBounds, certificate};
use region::{Kernel, Remark};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The steps of isl for reading a certificate, and for checking each of its kernels.
const VERIFY_BUDGET: u64 = 100_000_000;

/// Prove how little data any reordering of a region could move
#[derive(clap::Args)]
#[command(
    mut_arg("file", |file| file.required(false).required_unless_present("verify")),
    mut_arg("remarks", |remarks| remarks.help("Say in full why each part that is left out is")),
    after_help = "Examples:\n  stayput bound matmul.c --param n=4096 --fast-words 131072 --ranks 64\n  \
                  stayput bound matmul.c --certificate proof.json && stayput bound --verify proof.json"
)]
pub struct Args {
    #[command(flatten)]
    source: Option<SourceArgs>,
    #[command(flatten)]
    sizes: sizes::Given,
    /// The words of fast memory: registers and every cache above the link that is bounded
    #[arg(long, value_name = "S", value_parser = positive)]
    fast_words: Option<i64>,
    /// The number of ranks
    #[arg(long, value_name = "P", value_parser = positive)]
    ranks: Option<i64>,
    /// The most words that one rank ever holds
    #[arg(long, value_name = "M", value_parser = positive, requires = "ranks")]
    rank_words: Option<i64>,
    /// The steps for each piece of the search
    #[arg(long, value_name = "STEPS", value_parser = positive, default_value_t = bound::Options::default().budget as i64)]
    budget: i64,
    /// Print the derivation
    #[arg(long)]
    steps: bool,
    /// Print formulas in LaTeX
    #[arg(long, conflicts_with = "json")]
    latex: bool,
    /// Print JSON, with formulas for SymPy
    #[arg(long)]
    json: bool,
    /// Write the evidence for every bound to this file
    #[arg(long, value_name = "OUT.json")]
    certificate: Option<PathBuf>,
    /// Check such a file; with FILE, also check that it is about that program
    #[arg(long, value_name = "CERTIFICATE.json", conflicts_with_all = ["sizes", "fast_words", "ranks", "steps", "latex", "json", "certificate"])]
    verify: Option<PathBuf>,
}

fn positive(text: &str) -> Result<i64> {
    whole(text).and_then(|number| if number > 0 { Ok(number) } else { bail!("expected 1 or more") })
}

/// A region, its kernels, and why the rest is in none.
type Modelled = (region::Region, Vec<Kernel>, Vec<Remark>);

pub fn run(args: Args) -> Result<ExitCode> {
    let (mut regions, mut text) = (Vec::new(), Vec::new());
    if let Some(source) = &args.source {
        output::refuse_overwriting(&source.file, args.certificate.as_deref())?;
        match source.regions()? {
            Ok(unit) => (regions, text) = (unit.regions.iter().map(model).collect(), unit.source),
            Err(code) => return Ok(code),
        }
    }
    match (&args.verify, &args.source) {
        (Some(path), source) => verify(path, source.as_ref().map(|_| regions.as_slice()))?,
        (None, Some(source)) => report(&args, source, &text, &regions)?,
        (None, None) => bail!("name a source file, or a certificate with --verify"),
    }
    Ok(ExitCode::SUCCESS)
}

fn model(region: &region::Region) -> Modelled {
    let (kernels, remarks) = region::kernels(region);
    (region.clone(), kernels, remarks)
}

fn report(args: &Args, source: &SourceArgs, text: &[u8], regions: &[Modelled]) -> Result<()> {
    let names: BTreeSet<_> =
        regions.iter().flat_map(|(region, kernels, _)| bound::size_names(region, &Vec::from_iter(kernels))).collect();
    let options = options(args, &names)?;
    let path = source.file.display().to_string();
    let mut all = Vec::new();
    for (region, kernels, left_out) in regions {
        let mut bounds =
            output::with_progress("proving bounds", || bound::region(region, &Vec::from_iter(kernels), &options));
        let reworded = |remark: &Remark| Remark {
            message: format!("left out of the bound: {}", remark.message),
            ..remark.clone()
        };
        bounds.remarks.splice(0..0, left_out.iter().map(reworded));
        for remark in &bounds.remarks {
            output::diagnostic(match source.remarks {
                true => remarks::render(&path, text, remark),
                false => format!("{path}:{}: remark: {}", remark.span.line, remark.message),
            });
        }
        all.push(bounds);
    }
    if let Some(file) = &args.certificate {
        let kernels: Vec<_> = all.iter().flat_map(|bounds| &bounds.kernels).map(|kernel| &kernel.certificate).collect();
        let text = isl::with_budget(VERIFY_BUDGET, || certificate::write(&kernels));
        output::file(file, text.with_context(|| format!("cannot write {}", file.display()))?.as_bytes())?;
    }
    if args.json {
        return output::line(serde_json::to_string_pretty(&serde_json::json!({ "sizes": names, "regions": all }))?);
    }
    output::line(all.iter().map(|bounds| describe(args, &path, bounds)).collect::<Vec<_>>().join("\n\n"))?;
    let mut wanted: Vec<_> = names
        .iter()
        .filter(|name| !options.sizes.contains_key(*name))
        .map(|name| format!("--param {name}=…"))
        .collect();
    wanted.extend(args.fast_words.is_none().then(|| "--fast-words …".into()));
    if all.iter().any(|bounds| bounds.loads.value.is_none()) && !wanted.is_empty() {
        output::line(format_args!("\nFor a number, add {}", wanted.join(" ")))?;
    }
    Ok(())
}

fn options(args: &Args, names: &BTreeSet<String>) -> Result<bound::Options> {
    let Args { fast_words, ranks, rank_words, .. } = *args;
    Ok(bound::Options { sizes: args.sizes.among(names)?, fast_words, ranks, rank_words, budget: args.budget as u64 })
}

fn describe(args: &Args, path: &str, bounds: &RegionBounds) -> String {
    let mut lines = vec![format!("{path}:{}: the region in `{}`", bounds.line, bounds.function)];
    lines.extend(describe_bound("loads", &bounds.loads, args.latex));
    if args.ranks.is_some() || bounds.received.formula != "0" {
        lines.extend(describe_bound("received by the busiest rank", &bounds.received, args.latex));
    }
    if !bounds.complete {
        lines.push("  These are the best bounds found before the search was cut short.".into());
    }
    for kernel in bounds.kernels.iter().filter(|_| args.steps) {
        lines.push(format!("\n  The derivation for the code from line {}:", kernel.line));
        lines.extend(kernel.steps.iter().map(|step| format!("    {step}")));
    }
    lines.join("\n")
}

fn describe_bound(what: &str, bound: &Bound, latex: bool) -> Vec<String> {
    let written = if latex { &bound.latex } else { &bound.text };
    let mut lines = vec![format!("  {what} >= {}", written.formula)];
    let value = bound
        .value
        .map(|value| if value < LARGEST_NUMBER { format!("{value} words") } else { format!("{value:.6e} words") });
    let details = [
        ("here", value.unwrap_or_default()),
        ("leading", written.leading.clone()),
        ("valid if", written.valid_if.join(", ")),
        ("assumes", bound.assumes.clone()),
    ];
    lines.extend(
        details.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("    {label:<10}{text}")),
    );
    lines
}

fn verify(path: &Path, program: Option<&[Modelled]>) -> Result<()> {
    let name = path.display();
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    let certificates =
        isl::with_budget(VERIFY_BUDGET, || certificate::read(&text)).map_err(|why| anyhow!("{name}: {why}"))?;
    ensure!(!certificates.is_empty(), "{name} claims nothing");
    for certificate in &certificates {
        let line = certificate.line;
        isl::with_budget(VERIFY_BUDGET, || certificate.verify())
            .map_err(|flaw| anyhow!("{name}: the proof for line {line} fails: {flaw}"))?;
        if let Some(regions) = program {
            let about = |(region, kernels, _): &Modelled| certificate.is_about(region, &Vec::from_iter(kernels));
            let found = isl::with_budget(VERIFY_BUDGET, || regions.iter().any(about));
            ensure!(found, "{name}: the proof for line {line} is about other code than this program's");
        }
        output::line(format_args!("line {line}: the proof holds"))?;
        certificate.parameters.iter().try_for_each(|(name, text)| output::line(format_args!("  {name} is {text}")))?;
        for claim in &certificate.claims {
            let conditions = if claim.conditions.is_empty() {
                String::new()
            } else {
                format!(" if {}", claim.conditions.join(", "))
            };
            output::line(format_args!("  {} >= {}{conditions}", claim.quantity, claim.formula))?;
        }
    }
    Ok(())
}
