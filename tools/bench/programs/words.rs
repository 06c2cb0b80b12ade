//! Usage: words ROUNDS
//! Counts and sorts words, through the standard library's iterators and collections.

use std::collections::{BTreeMap, HashMap};

fn commonest(text: &str) -> usize {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for word in text.split_whitespace() {
        *counts.entry(word.to_uppercase()).or_default() += 1;
    }
    let mut by_count: BTreeMap<usize, Vec<&String>> = BTreeMap::new();
    for (word, count) in &counts {
        by_count.entry(*count).or_default().push(word);
    }
    by_count.values_mut().for_each(|words| words.sort());
    by_count.keys().copied().max().unwrap_or(0)
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).and_then(|n| n.parse().ok()).unwrap_or(1);
    let sum: usize = (0..rounds)
        .map(|round| (0..20_000).map(|i| format!("w{:x} ", i * i % (round + 5003))).collect())
        .map(|text: String| commonest(&text))
        .sum();
    assert!(sum > 0);
}
