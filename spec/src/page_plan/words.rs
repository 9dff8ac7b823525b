//! What services call the parts of paging. Every function but the first takes a [`plain`] name.
//!
//! Each table is a text of words with spaces between them.

use super::Role;

const PAGE_INPUTS: &str =
    "page pagenumber pagenum pageno pagenr pageindex pageidx currentpage startpage paged pg p";
const OFFSET_INPUTS: &str = "skip skipcount start startat startindex startposition startrow startrecord \
    startelement first firstresult from fromindex index";
/// What may stand before `offset` in the name of an input that passes over items.
const OFFSET_SUBJECTS: &str =
    "page paging pagination start row result results record item list query search vid";
const AFTER_INPUTS: &str = "after startingafter startafter afterid sinceid since lastid fromid idafter idgt startingafterid";
const BEFORE_INPUTS: &str = "before endingbefore endbefore beforeid maxid untilid idbefore idlt";
const BOUND_INPUTS: &str = "token key until latest oldest minid";
const AMBIGUOUS_INPUTS: &str = "start startat from first index p position after since before";
const CURSOR_ENDS: &str = "cursor cursors cursormark cursorid cursortoken cursorvalue cursorstring pagetoken \
    nexttoken skiptoken paginationtoken pagingtoken starttoken startingtoken offsettoken resumptiontoken \
    resumetoken paginationkey startkey marker bookmark scrollid scrollparam scrolltoken pagestate pagingstate \
    searchafter continue iterator";
const CURSOR_PARTS: &str = "continuation exclusivestart lastevaluated";
const SIZES: &str = "size len length count max num top take rows hits results";
const SIZE_ENDS: &str = "limit perpage pagesize maxresults maxitems maxcount maxrecords";
const TOTALS: &str = "total wptotal numfound found nbhits recordstotal itemstotal odatacount";
/// What may follow `total` in the name of a number of items.
const COUNTED: &str = "count items results records elements entries size hits rows objects itemcount \
    resultcount recordcount matches number";
const PAGE_COUNT_ENDS: &str =
    "totalpages pagecount pagescount numpages nbpages numberofpages lastpage totalpage";
/// What may follow `has_more` in the name of a flag about the list.
const LISTED: &str = "page pages items results records data entries rows elements available \
    resultsavailable itemsincollection toload tofetch";
const LAST_FLAGS: &str = "last islast islastpage lastpage endofstream endoflist nomore";
const USUAL_LISTS: &str = "data items results value values records entries elements content list objects \
    resources hits rows result collection edges nodes docs documents matches";
const SIDE_LISTS: &str =
    "error errors messages links link included includes sort sorts filters columns expand";
const SIDE_LIST_PARTS: &str = "warning facet aggregation unreachable";
const PAGE_HOLDERS: &str = "info context continue navigation resultinfo additionaldata";
const PAGE_HOLDER_PARTS: &str = "pag meta link cursor next scroll";
/// The members in which a reply says what it is, and not where the list goes on.
const LABELS: &str = "status stat kind object type message msg code url href self uri name title version \
    apiversion query q sort order etag result success";
const LABEL_ENDS: &str = "requestid traceid context time timestamp date at";

/// The name in lower case, with only its letters and digits, and without a header's `x-`.
pub fn plain(name: &str) -> String {
    let name = name
        .strip_prefix("x-")
        .or(name.strip_prefix("X-"))
        .unwrap_or(name);
    name.chars()
        .take(80)
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

/// Whether the name is one of the table's words.
pub fn is_among(name: &str, table: &str) -> bool {
    table.split(' ').any(|word| word == name)
}

/// Whether the name ends in one of the table's words.
pub fn ends_in(name: &str, table: &str) -> bool {
    table.split(' ').any(|end| name.ends_with(end))
}

/// Whether one of the table's words is a part of the name.
pub fn holds(name: &str, table: &str) -> bool {
    table.split(' ').any(|part| name.contains(part))
}

/// The name without a start that only says that it is about paging, as in `page[offset]`.
fn bare(name: &str) -> &str {
    for start in ["pagination", "paginate", "paging", "pageable", "page"] {
        if let Some(rest) = name.strip_prefix(start) {
            return if rest.is_empty() { name } else { rest };
        }
    }
    name
}

/// What an input of this name would take.
pub fn role(name: &str) -> Option<Role> {
    let bare = bare(name);
    let is_offset = match name.strip_suffix("offset") {
        Some(subject) => subject.is_empty() || is_among(subject, OFFSET_SUBJECTS),
        None => is_among(bare, OFFSET_INPUTS),
    };
    if holds(name, "prev sync") || (name.contains("before") && is_cursor(name)) {
        None
    } else if is_among(name, PAGE_INPUTS) || is_among(bare, PAGE_INPUTS) {
        Some(Role::Page)
    } else if is_cursor(name)
        || name.starts_with("next")
        || is_among(name, "pageinfo pageid pagekey position")
    {
        Some(Role::Cursor)
    } else if is_offset {
        Some(Role::Offset)
    } else if is_among(bare, AFTER_INPUTS) {
        Some(Role::AfterId)
    } else if is_among(bare, BEFORE_INPUTS) {
        Some(Role::BeforeId)
    } else if is_among(bare, BOUND_INPUTS) || name.starts_with("start") {
        Some(Role::Bound)
    } else {
        None
    }
}

/// Whether an input of this name is as often something else, such as a time.
pub fn is_ambiguous(name: &str) -> bool {
    is_among(name, AMBIGUOUS_INPUTS)
}

/// Whether it names a value that only the server can read.
pub fn is_cursor(name: &str) -> bool {
    holds(name, CURSOR_PARTS)
        || ends_in(name, CURSOR_ENDS)
        || is_among(name, "cursorafter cursornext")
}

/// Whether it names how many items a page holds.
pub fn is_size(name: &str) -> bool {
    is_among(bare(name), SIZES) || ends_in(name, SIZE_ENDS)
}

/// Whether it names how many items all pages hold. `list` is the name of the list.
pub fn is_total(name: &str, list: &str) -> bool {
    if let Some((_, counted)) = name.split_once("total")
        && !counted.is_empty()
        && (is_among(counted, COUNTED) || counted == list)
    {
        return true;
    }
    is_among(bare(name), TOTALS)
}

/// Whether it names how many pages there are.
pub fn is_page_count(name: &str) -> bool {
    name == "pages" || ends_in(name, PAGE_COUNT_ENDS)
}

/// What a flag says when it is true.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    /// The list goes on.
    More,
    /// Something goes on, which may or may not be the list.
    MoreOfSomething,
    /// The list ends here.
    Last,
    /// The server has left items out, which no further page makes up for.
    Incomplete,
}

/// What a flag of this name says. `list` is the name of the list.
pub fn flag(name: &str, list: &str) -> Option<Flag> {
    for start in ["hasmore", "hasnext", "hasadditional", "more"] {
        if let Some(subject) = name.strip_prefix(start) {
            if subject.is_empty() || subject == list || is_among(subject, LISTED) {
                return Some(Flag::More);
            }
            return (!is_side_list(subject)).then_some(Flag::MoreOfSomething);
        }
    }
    if ends_in(name, "hasmore hasnext hasnextpage") || is_among(name, "istruncated nextpage") {
        Some(Flag::More)
    } else if name.contains("truncated") {
        Some(Flag::MoreOfSomething)
    } else if holds(name, "incomplete partial timedout") {
        Some(Flag::Incomplete)
    } else {
        is_among(name, LAST_FLAGS).then_some(Flag::Last)
    }
}

/// Whether a list of this name holds a reply's items in most APIs.
pub fn is_usual_list(name: &str) -> bool {
    is_among(name, USUAL_LISTS)
}

/// Whether a list of this name mostly only goes with a reply's items.
pub fn is_side_list(name: &str) -> bool {
    holds(name, SIDE_LIST_PARTS) || is_among(name, SIDE_LISTS)
}

/// Whether an object of this name tells about the page, so that its members do too.
pub fn is_about_pages(name: &str) -> bool {
    holds(name, PAGE_HOLDER_PARTS) || is_among(name, PAGE_HOLDERS)
}

/// Whether a text of this name is known to say nothing of further pages.
pub fn is_label(name: &str) -> bool {
    is_among(name, LABELS) || ends_in(name, LABEL_ENDS)
}
