//! What services call the parts of paging. Every function but the first takes a [`plain`] name.

use super::Role;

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

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|each| each == name)
}

fn ends_in(name: &str, ends: &str) -> bool {
    ends.split(' ').any(|end| name.ends_with(end))
}

fn holds(name: &str, parts: &str) -> bool {
    parts.split(' ').any(|part| name.contains(part))
}

/// The name without a start that only says that it is about paging, as in `page[offset]`.
fn bare(name: &str) -> &str {
    let rest = ["pagination", "paginate", "paging", "pageable", "page"]
        .iter()
        .find_map(|start| name.strip_prefix(start));
    rest.filter(|rest| !rest.is_empty()).unwrap_or(name)
}

/// What an input of this name would take.
pub fn role(name: &str) -> Option<Role> {
    const PAGES: &str =
        "page pagenumber pagenum pageno pagenr pageindex pageidx currentpage startpage paged pg p";
    const OFFSETS: &str = "skip skipcount start startat startindex startposition startrow startrecord startelement \
                           first firstresult from fromindex index";
    const AFTER: &str = "after startingafter startafter afterid sinceid since lastid fromid idafter idgt startingafterid";
    const BOUNDS: &str = "token key until latest oldest minid";
    const COUNTED: &str =
        " page paging pagination start row result results record item list query search vid";
    let bare = bare(name);
    Some(match name {
        _ if holds(name, "prev sync") || (name.contains("before") && is_cursor(name)) => {
            return None;
        }
        _ if is_among(name, PAGES) || is_among(bare, PAGES) => Role::Page,
        _ if is_cursor(name)
            || name.starts_with("next")
            || is_among(name, "pageinfo pageid pagekey position") =>
        {
            Role::Cursor
        }
        _ if is_among(bare, OFFSETS)
            || name
                .strip_suffix("offset")
                .is_some_and(|what| is_among(what, COUNTED)) =>
        {
            Role::Offset
        }
        _ if is_among(bare, AFTER) => Role::AfterId,
        _ if is_among(bare, "before beforeid maxid untilid idbefore") => Role::BeforeId,
        _ if is_among(bare, BOUNDS) || name.starts_with("start") => Role::Bound,
        _ => return None,
    })
}

/// Whether an input of this name is as often something else, such as a time.
pub fn is_ambiguous(name: &str) -> bool {
    is_among(
        name,
        "start startat from first index p position after since before",
    )
}

/// Whether it names a value that only the server can read.
pub fn is_cursor(name: &str) -> bool {
    const ENDS: &str = "pagetoken nexttoken skiptoken paginationtoken pagingtoken starttoken startingtoken offsettoken \
                        resumptiontoken paginationkey startkey marker bookmark scrollid scrollparam scrolltoken \
                        pagestate pagingstate searchafter continue iterator";
    holds(name, "cursor continuation exclusivestart lastevaluated") || ends_in(name, ENDS)
}

/// Whether it names how many items a page holds.
pub fn is_size(name: &str) -> bool {
    is_among(
        bare(name),
        "size len length count max num top take rows hits results",
    ) || ends_in(
        name,
        "limit perpage pagesize maxresults maxitems maxcount maxrecords",
    )
}

/// Whether it names how many items all pages hold.
pub fn is_total(name: &str) -> bool {
    const COUNTED: &str = "count items results records elements entries size hits rows objects itemcount resultcount \
                           recordcount matches number";
    let counted = name.split_once("total").map(|(_, counted)| counted);
    counted.is_some_and(|counted| is_among(counted, COUNTED))
        || is_among(
            bare(name),
            "total wptotal numfound nbhits recordstotal itemstotal",
        )
}

/// Whether it names how many pages there are.
pub fn is_page_count(name: &str) -> bool {
    name == "pages"
        || ends_in(
            name,
            "totalpages pagecount pagescount numpages nbpages numberofpages lastpage totalpage",
        )
}

/// What true means for a flag of this name: that more follows, or that nothing does.
pub fn means_more(name: &str) -> Option<bool> {
    let says_more = name == "more" || name.starts_with("hasmore") || name.starts_with("more");
    if says_more
        || holds(name, "hasnext")
        || ends_in(name, "istruncated hasadditional")
        || name == "nextpage"
    {
        return Some(true);
    }
    is_among(
        name,
        "last islast islastpage lastpage endofstream endoflist nomore",
    )
    .then_some(false)
}

/// Whether a list of this name holds a reply's items in most APIs.
pub fn is_usual_list(name: &str) -> bool {
    const NAMES: &str = "data items results value values records entries elements content list objects resources hits \
                         rows result collection edges nodes docs documents matches";
    is_among(name, NAMES)
}

/// Whether a list of this name only goes with a reply's items.
pub fn is_side_list(name: &str) -> bool {
    holds(name, "warning facet aggregation unreachable")
        || is_among(
            name,
            "error errors links link included includes sort sorts filters columns meta metadata expand",
        )
}

/// Whether an object of this name tells about the page, so that its members do too.
pub fn is_about_pages(name: &str) -> bool {
    holds(name, "pag meta link cursor next scroll")
        || is_among(name, "info context continue navigation")
}
