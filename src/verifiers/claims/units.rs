//! Units, in English and Chinese, in prose and at the end of a field's name.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    pub dimension: Dimension,
    /// Of the dimension's base unit.
    pub factor: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    Time,
    Bytes,
    Mass,
    Length,
    Volume,
    Speed,
    Power,
    Energy,
    Celsius,
    Fahrenheit,
    Percent,
    /// With the codes of the currencies that it may be, or "" where that is not said.
    Money(&'static str),
}

impl Dimension {
    pub fn is_like(self, other: Self) -> bool {
        matches!(
            (self, other),
            (Self::Money(_), Self::Money(_)) | (Self::Celsius, Self::Fahrenheit) | (Self::Fahrenheit, Self::Celsius)
        ) || self == other
    }
}

pub const DAY: f64 = 86_400.0;
pub const YEAR: f64 = 365.25 * DAY;

pub fn named(word: &str) -> Option<Unit> {
    use Dimension::*;
    let lower = word.to_lowercase();
    let singular = lower.strip_suffix('s').filter(|stem| stem.len() > 1).unwrap_or(&lower);
    let (dimension, factor) = match singular {
        "ns" | "nanosecond" => (Time, 1e-9),
        "µs" | "μs" | "µ" | "microsecond" | "微秒" => (Time, 1e-6),
        "ms" | "msec" | "milli" | "millisecond" | "毫秒" => (Time, 1e-3),
        "s" | "sec" | "second" | "秒" | "秒钟" => (Time, 1.0),
        "min" | "minute" | "分钟" => (Time, 60.0),
        "h" | "hr" | "hour" | "小时" | "个小时" => (Time, 3600.0),
        "d" | "day" | "天" => (Time, DAY),
        "week" | "周" | "星期" => (Time, 7.0 * DAY),
        "month" | "个月" => (Time, YEAR / 12.0),
        "yr" | "year" | "年" | "岁" => (Time, YEAR),
        "decade" => (Time, 10.0 * YEAR),
        "byte" | "字节" => (Bytes, 1.0),
        "kb" | "kilobyte" => (Bytes, 1e3),
        "mb" | "megabyte" => (Bytes, 1e6),
        "gb" | "gigabyte" => (Bytes, 1e9),
        "tb" | "terabyte" => (Bytes, 1e12),
        "ki" | "kib" => (Bytes, 1024.0),
        "mib" => (Bytes, 1_048_576.0),
        "mi" if word == "Mi" => (Bytes, 1_048_576.0),
        "gi" | "gib" => (Bytes, 1_073_741_824.0),
        "ti" | "tib" => (Bytes, 1_099_511_627_776.0),
        "mcg" | "µg" | "μg" | "microgram" => (Mass, 1e-6),
        "mg" | "milligram" | "毫克" => (Mass, 1e-3),
        "g" if word == "G" => (Bytes, 1e9),
        "g" | "gram" | "克" => (Mass, 1.0),
        "kg" | "kilo" | "kilogram" | "千克" | "公斤" => (Mass, 1e3),
        "tonne" | "ton" | "吨" => (Mass, 1e6),
        "lb" => (Mass, 453.592),
        "oz" | "ounce" => (Mass, 28.3495),
        "mm" | "millimetre" | "millimeter" | "毫米" => (Length, 1e-3),
        "cm" | "centimetre" | "centimeter" | "厘米" => (Length, 1e-2),
        "m" | "metre" | "meter" | "米" => (Length, 1.0),
        "km" | "kilometre" | "kilometer" | "公里" | "千米" => (Length, 1e3),
        "mi" | "mile" => (Length, 1609.344),
        "ft" | "foot" | "feet" => (Length, 0.3048),
        "inch" | "inche" => (Length, 0.0254),
        "ul" | "µl" | "μl" | "microlitre" | "microliter" => (Volume, 1e-6),
        "ml" | "millilitre" | "milliliter" | "毫升" => (Volume, 1e-3),
        "l" | "litre" | "liter" | "升" => (Volume, 1.0),
        "km/h" | "kmh" | "kph" => (Speed, 1.0),
        "mph" => (Speed, 1.609_344),
        "w" | "watt" | "瓦" => (Power, 1.0),
        "kw" | "kilowatt" | "千瓦" => (Power, 1e3),
        "mw" | "megawatt" => (Power, 1e6),
        "wh" => (Energy, 1.0),
        "kwh" | "千瓦时" => (Energy, 1e3),
        "mwh" => (Energy, 1e6),
        "°c" | "℃" | "celsiu" | "摄氏度" => (Celsius, 1.0),
        "°f" | "℉" | "fahrenheit" => (Fahrenheit, 1.0),
        "%" | "％" | "percent" | "per cent" | "pct" | "percentage" => (Percent, 1.0),
        "cent" | "pence" | "¢" => (Money(""), 0.01),
        "$" | "dollar" => (Money("USD CAD AUD NZD SGD"), 1.0),
        "¥" | "￥" => (Money("CNY JPY"), 1.0),
        "usd" | "us$" | "美元" => (Money("USD"), 1.0),
        "€" | "eur" | "euro" | "欧元" => (Money("EUR"), 1.0),
        "£" | "gbp" | "英镑" => (Money("GBP"), 1.0),
        "元" | "cny" | "rmb" | "yuan" => (Money("CNY"), 1.0),
        other => (
            Money(
                ["CHF", "JPY", "CAD", "AUD", "SEK", "NOK", "DKK", "PLN", "INR", "NZD", "SGD"]
                    .into_iter()
                    .find(|code| code.eq_ignore_ascii_case(other))?,
            ),
            1.0,
        ),
    };
    Some(Unit { dimension, factor })
}

/// `p95_ms`, `Weight (kg)`, `耗时毫秒`.
pub fn of_key(key: &str) -> Option<Unit> {
    let mut words = crate::verifiers::words::split(key);
    // `usd_per_seat` and `price_per_kg_usd` are in dollars.
    if let Some(per) = words.iter().position(|word| word == "per").filter(|per| *per > 0) {
        let end = if named(&words[per - 1]).is_some() { words.len() } else { words.len().min(per + 2) };
        words.drain(per..end);
    }
    // `nitrate_mg_l` is in milligrams, for each litre.
    if words.len() > 2
        && words[words.len() - 2..].iter().all(|word| named(word).is_some())
        && named(&words[words.len() - 2])
            .is_some_and(|it| it.dimension != Dimension::Time && !matches!(it.dimension, Dimension::Money(_)))
    {
        words.pop();
    }
    let last = words.last().map_or("", String::as_str);
    let by_ending = || {
        ["毫秒", "秒", "分钟", "小时", "天数", "万元", "元", "公斤"].into_iter().find(|ending| last.ends_with(ending))
    };
    match last {
        _ if key.contains('%') => named("%"),
        "c" | "f" if words.len() > 1 => named(&format!("°{last}")),
        "min" | "s" | "m" | "d" | "day" | "year" | "month" | "week" | "second" | "hour"
            if words.len() == 1 || matches!(last, "day" | "year" | "month" | "week" | "second" | "hour") =>
        {
            None
        }
        _ => named(last).or_else(|| match by_ending()? {
            "万元" => Some(Unit { dimension: Dimension::Money("CNY"), factor: 1e4 }),
            ending => named(ending.trim_end_matches('数')),
        }),
    }
    .or_else(|| {
        words
            .iter()
            .filter(|word| word.len() > 3 && (word.ends_with('s') || word.starts_with("percent")))
            .find_map(|word| named(word))
    })
}

pub fn magnitude(word: &str) -> Option<f64> {
    Some(match word {
        "hundred" | "百" => 1e2,
        "k" | "K" | "thousand" | "千" => 1e3,
        "万" => 1e4,
        "M" | "million" | "Million" | "mn" | "百万" => 1e6,
        "千万" => 1e7,
        "亿" => 1e8,
        "B" | "bn" | "billion" | "Billion" => 1e9,
        "trillion" | "万亿" => 1e12,
        _ => return None,
    })
}
