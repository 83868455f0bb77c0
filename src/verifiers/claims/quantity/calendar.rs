//! Reads dates and times of day.

use super::*;

pub(super) fn date(text: &str) -> Option<Found> {
    let number = |found: &regex::Captures, name| found.name(name).and_then(|it| it.as_str().parse::<u32>().ok());
    let valid = |year: Option<u32>, month: u32, day: Option<u32>| {
        ((1..=12).contains(&month) && day.is_none_or(|day| (1..=31).contains(&day))).then_some(Value::Date {
            year: year.map(|year| year as i32),
            month,
            day,
        })
    };
    let is_digit = text.starts_with(|first: char| first.is_ascii_digit());
    if !is_digit && !text.get(..3).is_some_and(|start| MONTHS.iter().any(|month| month.eq_ignore_ascii_case(start))) {
        return None;
    }
    let numeric = [
        re!(r"^(?<y>[12][0-9]{3})[-/](?<m>[0-9]{1,2})[-/](?<d>[0-9]{1,2})(?:T|(?-u:\b))"),
        re!(r"^(?:(?<y>[12][0-9]{3}) ?年 ?)?(?<m>[0-9]{1,2}) ?月(?: ?(?<d>[0-9]{1,2}) ?[日号])?"),
        re!(r"^(?<y>(?:19|20)[0-9]{2})-(?<m>0[1-9]|1[0-2])(?:$|[^-0-9A-Za-z])"),
    ];
    if let Some(found) = numeric.iter().filter(|_| is_digit).find_map(|pattern| pattern.captures(text)) {
        let length = if found.name("d").is_none() && !found[0].contains('月') { 7 } else { found[0].len() };
        return Some((length, vec![valid(number(&found, "y"), number(&found, "m")?, number(&found, "d"))?]));
    }
    if let Some(found) = re!(r"^(?<a>[0-9]{1,2})[/.](?<b>[0-9]{1,2})[/.](?<y>[12][0-9]{3})(?-u:\b)").captures(text) {
        let (year, one, other) = (number(&found, "y"), number(&found, "a")?, number(&found, "b")?);
        // Day first or month first: both readings share the span, and either may match.
        let readings: Vec<Value> =
            [valid(year, other, Some(one)), valid(year, one, Some(other))].into_iter().flatten().collect();
        return (!readings.is_empty()).then_some((found[0].len(), readings));
    }
    let found = re!(concat!(
        r"(?i-u)^(?:(?<d>[0-9]{1,2})(?:st|nd|rd|th)?[ -](?:of )?)?",
        r"(?<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b",
        r"(?:\.? +(?<e>[0-9]{1,2})(?:st|nd|rd|th)?\b)?(?: (?<t>[0-9]{2}:[0-9]{2}):[0-9]{2})?(?:(?: ?,| of)?[ -]+(?<y>[12][0-9]{3})\b)?",
    ))
    .captures(text)?;
    let (day, year) = (number(&found, "d").or(number(&found, "e")), number(&found, "y"));
    let is_a_word =
        !found["m"].starts_with(char::is_uppercase) || day.is_none() && year.is_none() && found["m"].len() <= 3;
    let month = MONTHS
        .iter()
        .position(|month| month.eq_ignore_ascii_case(&found["m"][..3]))
        .filter(|_| !is_a_word || year.is_some())?;
    let clock = found.name("t").and_then(|clock| time(clock.as_str())).into_iter().flat_map(|(_, values)| values);
    Some((found[0].len(), [valid(year, month as u32 + 1, day)?].into_iter().chain(clock).collect()))
}

pub(super) fn time(text: &str) -> Option<Found> {
    if text.starts_with(|first: char| first.is_ascii_alphabetic()) {
        let found = re!(r"^(noon|midday|midnight)(?-u:\b)").find(text)?;
        return Some((
            found.len(),
            vec![Value::Time { minutes: if found.as_str() == "midnight" { 0 } else { 720 }, is_certain: true }],
        ));
    }
    let found = re!(concat!(
        r"^(?<z>上午|下午|中午|早上|晚上|凌晨)? ?(?<h>[0-9]{1,2})(?:(?<c>:)(?<m>[0-9]{1,2})(?::[0-9]{2}(?:\.[0-9]+)?)?| ?(?<p>[点时])(?:(?<n>[0-9]{1,2}) ?分?| (?<w>[0-9]{1,2}) ?分|(?<half>半))?)?",
        r"(?: ?(?<a>[aApP])\.?[mM](?-u:\b)\.?|Z|(?<o>\+[01][0-9]:[0-9]{2}))?(?: ?(?<zone>CES?T|EES?T|BST|JST|[EMP][SD]T|CDT)(?-u:\b))?",
    ))
    .captures(text)?;
    let has = |name| found.name(name).is_some();
    if !(has("c") || has("p") || has("a")) || text[found[0].len()..].starts_with(|next: char| next.is_ascii_digit()) {
        return None;
    }
    let hour: u32 = found["h"].parse().ok().filter(|hour| *hour <= 24)?;
    let minute = found
        .name("m")
        .or(found.name("n"))
        .or(found.name("w"))
        .map_or(Some(if has("half") { 30 } else { 0 }), |it| it.as_str().parse().ok().filter(|minute| *minute < 60))?;
    let is_late = found
        .name("a")
        .map(|it| it.as_str().eq_ignore_ascii_case("p"))
        .or(found.name("z").map(|it| matches!(it.as_str(), "下午" | "晚上" | "中午")));
    let minutes = is_late.map_or(hour % 24, |is_late| hour % 12 + if is_late { 12 } else { 0 }) * 60 + minute;
    let is_certain = is_late.is_some() || hour > 12 || found["h"].len() == 2;
    let offset = found
        .name("o")
        .and_then(|it| Some(it.as_str()[1..3].parse::<u32>().ok()? * 60 + it.as_str()[4..].parse::<u32>().ok()?));
    let hours_ahead = |zone: regex::Match| match zone.as_str() {
        "CET" | "BST" => 1,
        "CEST" | "EET" => 2,
        "EEST" => 3,
        "JST" => 9,
        "EDT" => 24 - 4,
        "EST" | "CDT" => 24 - 5,
        "MDT" => 24 - 6,
        "MST" | "PDT" => 24 - 7,
        _ => 24 - 8,
    };
    let offset = offset.or(found.name("zone").map(|zone| 60 * hours_ahead(zone)));
    let in_utc = offset.map(|offset| (minutes + 2880 - offset) % 1440);
    Some((
        found[0].len(),
        [minutes].into_iter().chain(in_utc).map(|minutes| Value::Time { minutes, is_certain }).collect(),
    ))
}

/// In "10 to 14 May" and "May 10–14", the bare number is a day of that month.
pub(super) fn share_months(text: &str, found: &mut [Quantity]) {
    for at in 1..found.len() {
        let joint = text.get(found[at - 1].span.end..found[at].span.start).map(str::trim);
        let (bare, dated) = if found[at].number().is_some() { (at, at - 1) } else { (at - 1, at) };
        let (Some(number), Value::Date { year, month, day: Some(day) }) = (found[bare].number(), &found[dated].value)
        else {
            continue;
        };
        let starts_with_its_day = text[found[dated].span.clone()].starts_with(|first: char| first.is_ascii_digit());
        let is_a_day =
            number.unit.is_none() && !number.is_spelt && number.step == 1.0 && (1.0..=31.0).contains(&number.amount);
        let is_a_range =
            matches!(joint, Some("-" | "–" | "to" | "until" | "through")) || joint == Some("and") && bare < dated;
        if is_a_range
            && is_a_day
            && starts_with_its_day == (bare < dated)
            && (number.amount < f64::from(*day)) == (bare < dated)
        {
            found[bare].value = Value::Date { year: *year, month: *month, day: Some(number.amount as u32) };
        }
    }
}

/// In "2018–19", the second number is a year too.
pub(super) fn share_centuries(text: &str, found: &mut [Quantity]) {
    for at in 1..found.len() {
        let is_joined = matches!(text.get(found[at - 1].span.end..found[at].span.start), Some("-" | "–" | "/"));
        let first = found[at - 1]
            .number()
            .filter(|it| it.is_year() && is_joined && found[at].span.len() == 2)
            .map(|it| it.amount);
        if let (Some(first), Value::Number(second)) = (first, &mut found[at].value)
            && second.amount > first % 100.0
        {
            second.amount += first - first % 100.0;
        }
    }
}
