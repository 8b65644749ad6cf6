//! A folder that arrives from another corpus with an oracle lends its program unchanged, since the oracle is written
//! for those parameters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use recanon_ir::stage::GroupBy;

use crate::bucket::Bucket;
use crate::member::Member;
use crate::template::Template;

impl Bucket {
    /// Moves out, for each such folder, the members that its program computes as it stands.
    pub(crate) fn split_by_oracle(mut self, group_by: GroupBy) -> Vec<Bucket> {
        let mut lenders = BTreeMap::new();
        for member in &self.members {
            if let Some((folder, template)) = member.oracle_folder().zip(member.template.as_ref()) {
                lenders.entry(folder.clone()).or_insert_with(|| template.clone());
            }
        }
        // To group by structure is to ask for one folder, which can have one oracle.
        if group_by == GroupBy::Structure && lenders.len() > 1 {
            let suits_all = |template: &Template| self.members.iter().all(|member| suits(template, member));
            self.lender = lenders.into_iter().find(|(_, template)| suits_all(template));
            return vec![self];
        }
        if !lenders.is_empty() {
            self.restore_templates();
        }
        let part = |(folder, template): (_, Arc<Template>)| {
            // A stored folder moves whole or not at all.
            let unsuited =
                self.members.iter().filter(|member| member.folder.is_some() && !suits(&template, member));
            let staying: BTreeSet<_> = unsuited.map(|member| member.folder.clone()).collect();
            let moves = |member: &mut Member| match member.oracle_folder() {
                Some(own) => *own == folder,
                None => !staying.contains(&member.folder) && suits(&template, member),
            };
            let mut part = Bucket::of(self.members.extract_if(.., moves).collect());
            part.lender = Some((folder, template));
            part
        };
        let mut parts: Vec<Bucket> = lenders.into_iter().map(part).collect();
        parts.push(self);
        parts
    }

    /// Any member may come to be first, so one whose graph was dropped gets one with its order of operands.
    fn restore_templates(&mut self) {
        let mut known = BTreeMap::new();
        for member in &mut self.members {
            match &member.template {
                Some(template) => _ = known.entry(member.swaps.clone()).or_insert_with(|| template.clone()),
                None => (member.template, member.annotated) = (known.get(&member.swaps).cloned(), false),
            }
        }
    }
}

fn suits(template: &Template, member: &Member) -> bool {
    template.form.swaps == member.swaps
        && template.form.unused.len() == member.call.unused.len()
        && template.form.fill_holes(&member.call).is_some()
}
