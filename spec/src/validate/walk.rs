//! Visits each value of an input once, with all the schemas that apply to it.
//!
//! A visit opens one task for each such schema, however many ways lead to it. It then visits each property or item with
//! all that the tasks ask of it, and at last joins the tasks' verdicts. Only that descent recurses, so the stack grows
//! with the input's depth alone, and memory with that depth times the schema's size.

use std::cell::OnceCell;
use std::ops::Range;

use serde_json::{Map, Value};

use super::graph::{Nodes, ROOT};
use super::keywords::Subject;
use super::misspelling::KeyMark;
use super::node::{Id, Link, Node};
use super::open::{Applied, declared_beside};
use super::verdict::{Address, Fault, Listing, Verdict};

mod unevaluated;

/// Stands for the task of a link that does not apply, and so passes.
const NO_TASK: usize = usize::MAX;

/// The verdict on the input, and the steps that it took. `long_integers` is sorted, and names texts that count as integers.
pub(super) fn judge<'a, V: Verdict<'a>>(
    nodes: Nodes<'a>,
    input: &Value,
    long_integers: &[Address],
) -> (V, usize) {
    let mut walk = Walk {
        nodes,
        long_integers: long_integers.to_vec(),
        questions: Vec::new(),
        tasks: Vec::new(),
        links: Vec::new(),
        order: Vec::new(),
        opening: Vec::new(),
        latest: Vec::new(),
        steps: 0,
    };
    walk.ask(NO_TASK, ROOT, Purpose::Holds);
    walk.visit(input, 0);
    (walk.questions.swap_remove(0).verdict, walk.steps)
}

/// The lists are stacks: a visit adds to their ends, and takes its part off again.
struct Walk<'a, V> {
    nodes: Nodes<'a>,
    long_integers: Vec<Address>,
    questions: Vec<Question<V>>,
    tasks: Vec<Task<'a, V>>,
    /// The task for each link of each open task.
    links: Vec<usize>,
    /// The tasks that have links, each after those that it links to.
    order: Vec<usize>,
    /// The tasks whose links are being followed, and how many have been.
    opening: Vec<(usize, usize)>,
    /// For each node, the last task that was opened for it. That may have been for another value.
    latest: Vec<usize>,
    steps: usize,
}

/// What a task wants to know about a property or an item of its value.
struct Question<V> {
    asker: usize,
    id: Id,
    purpose: Purpose,
    /// The task that answers it.
    task: usize,
    verdict: V,
}

#[derive(Clone, Copy)]
enum Purpose {
    Holds,
    /// For `contains`, which only counts the items that pass.
    Counts,
    /// For `unevaluatedProperties` and `unevaluatedItems`, whose verdict counts only once the others are known.
    Leftover,
}

/// One schema, applied to one value.
struct Task<'a, V> {
    id: Id,
    node: &'a Node,
    verdict: V,
    /// False once the rest of the schema cannot matter.
    goes_on: bool,
    /// Where its part of [`Walk::links`] starts.
    links: usize,
    contained: usize,
    /// The verdict on each member or item under the schema for those that are left unevaluated.
    leftovers: Vec<V>,
}

impl<'a, V: Verdict<'a>> Walk<'a, V> {
    fn ask(&mut self, asker: usize, id: Id, purpose: Purpose) {
        self.questions.push(Question {
            asker,
            id,
            purpose,
            task: NO_TASK,
            verdict: V::default(),
        });
    }

    /// Answers the questions from `first` on, which are all about this value.
    fn visit(&mut self, value: &Value, first: usize) {
        let questions = first..self.questions.len();
        self.steps += 1 + questions.len();
        if questions.is_empty() {
            return;
        }
        let is_long_integer = self
            .long_integers
            .binary_search(&Address::of(value))
            .is_ok();
        let subject = Subject::new(value, is_long_integer);
        // Where this visit's part of each stack starts.
        let tasks = self.tasks.len();
        let links = self.links.len();
        let order = self.order.len();
        for question in questions.clone() {
            self.questions[question].task = self.open(self.questions[question].id, &subject, tasks);
            self.follow_links(&subject, tasks);
        }
        match value {
            Value::Object(members) => self.visit_members(members, tasks..self.tasks.len(), order),
            Value::Array(items) => {
                self.visit_items(items, Address::of(value), tasks..self.tasks.len())
            }
            _ => {}
        }
        for position in order..self.order.len() {
            self.join(self.order[position], Address::of(value));
            self.judge_leftovers(self.order[position], value);
        }
        for question in &mut self.questions[questions] {
            question.verdict = self.tasks[question.task].verdict.clone();
        }
        self.tasks.truncate(tasks);
        self.links.truncate(links);
        self.order.truncate(order);
    }

    /// The node's task among those of this visit, which start at `first`.
    fn open(&mut self, id: Id, subject: &Subject, first: usize) -> usize {
        self.steps += 1;
        if self.latest.len() <= id {
            self.latest.resize((2 * id).max(32), NO_TASK);
        }
        let known = self.latest[id];
        if known >= first && self.tasks.get(known).is_some_and(|task| task.id == id) {
            return known;
        }
        let node = self.nodes.get(id);
        let task = self.tasks.len();
        let (verdict, goes_on) = subject.check(id, node);
        self.tasks.push(Task {
            id,
            node,
            verdict,
            goes_on,
            links: self.links.len(),
            contained: 0,
            leftovers: Vec::new(),
        });
        self.latest[id] = task;
        if goes_on && (!node.links.is_empty() || node.unevaluated(subject.value).is_some()) {
            self.links
                .resize(self.links.len() + node.links.len(), NO_TASK);
            self.opening.push((task, 0));
        }
        task
    }

    /// Opens all that the newest task links to, depth first.
    fn follow_links(&mut self, subject: &Subject, first: usize) {
        while let Some((task, followed)) = self.opening.pop() {
            let Task { node, links, .. } = self.tasks[task];
            let Some((link, id)) = node.links.get(followed) else {
                self.order.push(task);
                continue;
            };
            self.opening.push((task, followed + 1));
            let applies = match link {
                Link::With(name) => subject.value.get(name).is_some(),
                _ => true,
            };
            if applies {
                self.links[links + followed] = self.open(*id, subject, first);
            }
        }
    }

    /// The tasks' part of [`Self::order`] starts at `order`.
    fn visit_members(&mut self, members: &Map<String, Value>, tasks: Range<usize>, order: usize) {
        let first = self.questions.len();
        for (position, (name, member)) in members.iter().enumerate() {
            self.steps += tasks.len();
            let at = Address::of(member);
            if V::READS_KEYS {
                self.mark_key(members, position, name, tasks.clone());
            }
            let mut checks_names = false;
            let mut refusing = Vec::new();
            for task in tasks.clone() {
                checks_names |= self.ask_about_member(task, name, &mut refusing);
            }
            if !refusing.is_empty() {
                self.refuse_member(name, at, refusing, tasks.clone(), order);
            }
            self.visit(member, first);
            for Question {
                asker,
                purpose,
                verdict,
                ..
            } in self.questions.drain(first..)
            {
                match purpose {
                    Purpose::Leftover => self.tasks[asker].leftovers.push(verdict),
                    _ => self.tasks[asker]
                        .verdict
                        .include_property(position, at, &verdict),
                }
            }
            if checks_names {
                self.visit_name(name, at, tasks.clone());
            }
        }
    }

    /// If the name is a near miss under any task's schema, tells each task what its own schema says about it.
    fn mark_key(
        &mut self,
        members: &Map<String, Value>,
        position: usize,
        name: &str,
        tasks: Range<usize>,
    ) {
        let folded = OnceCell::new();
        let mut marks = Vec::new();
        for task in tasks {
            if let Some(node) = self.live_node(task) {
                marks.push((task, KeyMark::new(node, name, &folded, members)));
            }
        }
        if marks.iter().any(|(_, mark)| mark.is_near_miss()) {
            for (task, mark) in marks {
                self.tasks[task].verdict.note_key(position, mark);
            }
        }
    }

    /// Fails the closed schemas that do not declare the name, unless one that applies with them does.
    fn refuse_member(
        &mut self,
        name: &str,
        at: Address,
        refusing: Vec<usize>,
        tasks: Range<usize>,
        order: usize,
    ) {
        let mut schemas = Vec::new();
        for task in &self.tasks[tasks.clone()] {
            let links: &[usize] = if task.goes_on {
                &self.links[task.links..]
            } else {
                &[]
            };
            schemas.push(Applied {
                node: task.node,
                links,
            });
        }
        let is_declared = declared_beside(name, &schemas, tasks.start, &self.order[order..]);
        self.steps += tasks.len();
        for task in refusing {
            if !is_declared[task - tasks.start] {
                let Task { id, verdict, .. } = &mut self.tasks[task];
                verdict.fail(at, Fault::Undeclared(*id));
            }
        }
    }

    /// Returns whether the task also has a schema for names. If it is closed to this one, it is added to `refusing`.
    fn ask_about_member(&mut self, task: usize, name: &str, refusing: &mut Vec<usize>) -> bool {
        let Some(node) = self.live_node(task) else {
            return false;
        };
        if let Some(id) = node.unevaluated_properties {
            self.ask(task, id, Purpose::Leftover);
        }
        let Some(rules) = &node.object else {
            return false;
        };
        let declared = node.property(name);
        if let Some(id) = declared {
            self.ask(task, id, Purpose::Holds);
        }
        let mut is_known = declared.is_some();
        for (pattern, id) in rules
            .patterns
            .iter()
            .filter(|(pattern, _)| pattern.matches(name))
        {
            is_known = true;
            if pattern.is_checked() {
                self.ask(task, *id, Purpose::Holds);
            }
        }
        if !is_known && rules.is_closed {
            refusing.push(task);
        } else if !is_known && let Some(id) = rules.others {
            self.ask(task, id, Purpose::Holds);
        }
        rules.names.is_some()
    }

    fn visit_name(&mut self, name: &str, at: Address, tasks: Range<usize>) {
        let first = self.questions.len();
        for task in tasks {
            if let Some(id) = self
                .live_node(task)
                .and_then(|node| node.object.as_ref()?.names)
            {
                self.ask(task, id, Purpose::Holds);
            }
        }
        self.visit(&name.into(), first);
        for question in self
            .questions
            .drain(first..)
            .filter(|question| !question.verdict.passes())
        {
            self.tasks[question.asker].verdict.fail(at, Fault::Name);
        }
    }

    fn visit_items(&mut self, items: &[Value], at: Address, tasks: Range<usize>) {
        let first = self.questions.len();
        for (index, item) in items.iter().enumerate() {
            self.steps += tasks.len();
            for task in tasks.clone() {
                if let Some(id) = self.live_node(task).and_then(|node| node.unevaluated_items) {
                    self.ask(task, id, Purpose::Leftover);
                }
                let Some(rules) = self.live_node(task).and_then(|node| node.array.as_ref()) else {
                    continue;
                };
                if let Some(id) = rules.prefix.get(index).copied().or(rules.items) {
                    self.ask(task, id, Purpose::Holds);
                }
                if let Some((id, _)) = rules.contains {
                    self.ask(task, id, Purpose::Counts);
                }
            }
            if self.questions.len() == first {
                break;
            }
            self.visit(item, first);
            for Question {
                asker,
                purpose,
                verdict,
                ..
            } in self.questions.drain(first..)
            {
                match purpose {
                    Purpose::Holds => self.tasks[asker].verdict.include_item(index, &verdict),
                    Purpose::Leftover => self.tasks[asker].leftovers.push(verdict),
                    Purpose::Counts => self.tasks[asker].contained += usize::from(verdict.passes()),
                }
            }
        }
        for task in self.tasks[tasks].iter_mut().filter(|task| task.goes_on) {
            if let Some(rules) = &task.node.array
                && let Some((_, counts)) = rules.contains
                && !counts.allow(task.contained)
            {
                task.verdict
                    .fail(at, Fault::Contains(counts, task.contained));
            }
        }
    }

    /// The task's node, unless its verdict is settled.
    fn live_node(&self, task: usize) -> Option<&'a Node> {
        let task = &self.tasks[task];
        (task.goes_on && !task.verdict.is_final()).then_some(task.node)
    }

    /// Adds the verdicts of the tasks that this one links to. Lowering cuts loops of links. If a loop is left all the
    /// same, its tasks count with the verdicts that they have so far.
    fn join(&mut self, task: usize, at: Address) {
        let Task {
            id, node, links, ..
        } = self.tasks[task];
        let mut verdict = std::mem::take(&mut self.tasks[task].verdict);
        let linked = node.links.iter().zip(&self.links[links..]);
        let linked =
            linked.filter_map(|((link, _), task)| Some((link, &self.tasks.get(*task)?.verdict)));
        if matches!(node.links[..], [(Link::Branch, _), ..]) {
            let branches = linked
                .clone()
                .take_while(|(link, _)| matches!(link, Link::Branch));
            verdict.include_union(at, id, branches.map(|(_, branch)| branch));
        }
        let mut condition_holds = false;
        for (link, other) in linked {
            match link {
                Link::Part | Link::With(_) => verdict.include(other),
                Link::Not if other.passes() => {
                    verdict.note(Listing::NotTheOne);
                    verdict.fail(at, Fault::Excluded);
                }
                Link::If => condition_holds = other.passes(),
                Link::Then if condition_holds => verdict.include(other),
                Link::Else if !condition_holds => verdict.include(other),
                Link::Branch | Link::Not | Link::Then | Link::Else => {}
            }
        }
        self.tasks[task].verdict = verdict;
    }
}
