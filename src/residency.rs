//! Lets the kernels in a loop that stays as written leave their arrays on the ranks.

use crate::front::Unit;
use crate::panics::guard;
use crate::translation::{TranslatedKernel, TranslatedRegion};
use emit::Footprints;
use region::{Insertion, Moment, Remark, Residency, ResidentKernel, Span};

const NOTE: &str =
    "its arrays remain on the ranks once that pays, so its kernels enter and exit once, not in each pass";

/// Changes the functions of such kernels in region `index`, and gives the calls to add around them.
pub fn arrange(unit: &Unit, index: usize, translated: &mut TranslatedRegion) -> Vec<Insertion> {
    let (region, insertion_points) = (&unit.regions[index], unit.insertion_points(index));
    let is_repeated =
        |span: Span| insertion_points.after.iter().any(|around| around.start < span.start && span.end <= around.end);
    let find = |member: &TranslatedKernel| match is_repeated(member.kernel.span) {
        true => guard(member.kernel.span, || Footprints::new(&member.kernel, &member.plan, &member.name)),
        false => Ok(Err("it is not repeated".into())),
    };
    let footprints = match translated.kernels.iter().map(find).collect::<Result<Vec<_>, _>>() {
        Ok(footprints) => footprints,
        Err(bug) => {
            translated.remarks.push(bug);
            return Vec::new();
        }
    };
    let both = translated.kernels.iter().zip(&footprints);
    let residents: Vec<ResidentKernel> =
        both.map(|(member, found)| (member.kernel.span, found.as_ref().err().cloned())).collect();
    let (residencies, remarks) = region::residencies(region, &residents, insertion_points);
    translated.remarks.extend(remarks);
    let mut insertions = Vec::new();
    for residency in &residencies {
        translated.resident_loops.push(residency.span);
        let members = translated.kernels.iter_mut().zip(&footprints);
        let members = members.filter(|(member, _)| residency.kernels.contains(&member.kernel.span));
        insertions.extend(take_in(
            residency,
            members.filter_map(|(member, found)| Some((member, found.as_ref().ok()?))).collect(),
        ));
        match translated
            .remarks
            .iter_mut()
            .find(|remark| remark.span.start == residency.span.start && remark.note.is_none())
        {
            Some(remark) => (remark.span, remark.note) = (residency.span, Some(NOTE.into())),
            None => translated.remarks.push(Remark {
                note: Some(NOTE.into()),
                ..Remark::missed(residency.span, "this loop stays as written")
            }),
        }
    }
    insertions
}

fn take_in(residency: &Residency, mut members: Vec<(&mut TranslatedKernel, &Footprints)>) -> Vec<Insertion> {
    let frame = emit::ResidencyFrame { name: format!("{}_residency", members[0].0.name) };
    frame.define_before(&mut members[0].0.function);
    for (member, footprints) in members {
        member.name = frame.take_in(&member.kernel, &member.name, &mut member.function, footprints, &residency.watches);
    }
    let insertion =
        |moment, function: String| move |&span: &Span| Insertion { span, moment, function: function.clone() };
    let after = [&residency.span].into_iter().map(insertion(Moment::After, frame.gather()));
    let before = residency.returns.iter().map(insertion(Moment::Before, frame.gather()));
    after.chain(before).chain(residency.kernels.iter().map(insertion(Moment::Instead, frame.decline()))).collect()
}
