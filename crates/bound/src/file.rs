//! Certificates as a JSON file.

use crate::certificate::{Certificate, VERSION};
use crate::verify::Flaw;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File<T> {
    version: u32,
    kernels: T,
}

#[derive(Deserialize)]
struct Header {
    version: u32,
    #[serde(rename = "kernels")]
    _kernels: IgnoredAny,
}

/// Why certificates cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("it is no certificate: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has version {0}, and this Stayput checks version {VERSION}")]
    Version(u32),
    #[error(transparent)]
    Flawed(#[from] Flaw),
}

/// The certificates in `text`, not yet verified.
pub fn read(text: &str) -> Result<Vec<Certificate>, FileError> {
    let text = text.trim_start_matches('\u{feff}');
    match serde_json::from_str::<Header>(text)?.version {
        VERSION => Ok(serde_json::from_str::<File<_>>(text)?.kernels),
        other => Err(FileError::Version(other)),
    }
}

/// The text of a file that passes [`Certificate::verify`] once it is [`read`].
///
/// Where a count has several formulas that agree, the one that comes out depends on how isl holds the set. So the
/// claims are worded from the sets as a reader will have them.
pub fn write(certificates: &[&Certificate]) -> Result<String, FileError> {
    let mut file = File { version: VERSION, kernels: Vec::from_iter(certificates.iter().copied().cloned()) };
    let copies = read(&serde_json::to_string(&file)?)?;
    for (certificate, copy) in file.kernels.iter_mut().zip(copies) {
        for (claim, proved) in certificate.claims.iter_mut().zip(copy.prove()?) {
            (claim.formula, claim.conditions) = proved;
        }
    }
    Ok(serde_json::to_string_pretty(&file)? + "\n")
}
