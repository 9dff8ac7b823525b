//! `unevaluatedProperties` and `unevaluatedItems`, which apply to what no schema beside them has evaluated.

use std::collections::HashSet;

use serde_json::Value;

use super::{Task, Walk};
use crate::validate::node::{Link, Node};
use crate::validate::verdict::{Address, Verdict};

impl<'a, V: Verdict<'a>> Walk<'a, V> {
    /// Adds the verdicts on the leftovers, once the tasks that this one links to are joined.
    pub(super) fn judge_leftovers(&mut self, task: usize, value: &Value) {
        let leftovers = std::mem::take(&mut self.tasks[task].leftovers);
        if leftovers.is_empty() {
            return;
        }
        let applied = self.applied(task);
        self.steps += applied.len() * leftovers.len();
        // An inner schema with the same keyword has evaluated everything.
        if applied[1..]
            .iter()
            .any(|node| node.unevaluated(value).is_some())
        {
            return;
        }
        let mut members = value.as_object().into_iter().flatten();
        for (position, leftover) in leftovers.iter().enumerate() {
            let member = members.next();
            let name = member.map(|(name, _)| name.as_str());
            if applied.iter().any(|node| node.evaluates(name, position)) {
                continue;
            }
            let verdict = &mut self.tasks[task].verdict;
            match member {
                Some((_, member)) => {
                    verdict.include_property(position, Address::of(member), leftover)
                }
                None => verdict.include_item(position, leftover),
            }
        }
    }

    /// The task's node, and then those that apply to the value through it.
    fn applied(&self, task: usize) -> Vec<&'a Node> {
        let mut nodes = Vec::new();
        let mut seen = HashSet::new();
        let mut pending = vec![task];
        while let Some(task) = pending.pop() {
            if !seen.insert(task) {
                continue;
            }
            let Task {
                node,
                links,
                goes_on,
                ..
            } = self.tasks[task];
            nodes.push(node);
            if !goes_on {
                continue;
            }
            let mut condition_holds = false;
            for ((link, _), other) in node.links.iter().zip(&self.links[links..]) {
                let Some(passes) = self.tasks.get(*other).map(|other| other.verdict.passes())
                else {
                    continue;
                };
                condition_holds |= *link == Link::If && passes;
                let applies = match link {
                    Link::Part | Link::With(_) => true,
                    Link::Branch | Link::If => passes,
                    Link::Then => condition_holds,
                    Link::Else => !condition_holds,
                    Link::Not => false,
                };
                if applies {
                    pending.push(*other);
                }
            }
        }
        nodes
    }
}
