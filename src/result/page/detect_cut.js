// Suggests where to cut a descending list of scores.

/* exported suggestCut, thresholdBetween */

// How many scores to keep, and why; null if the list suggests nothing.
function suggestCut(scores) {
  const first = scores.findIndex(Number.isFinite);
  if (first > 0) return {count: first, reason: "where the scores become finite"};
  const logs = scores.filter((score) => score > 0).map(Math.log);
  if (first < 0 || logs.length < 4) return null;
  const gap = clearGap(logs), bend = knee(logs);
  if (gap) return {count: gap, reason: "at a clear gap"};
  return bend ? {count: bend, reason: "where the curve flattens"} : null;
}

// In a smooth tail, the drop in log score after rank r, times r, is about exponential with a steady
// mean, and the greatest of m is near ln m times that. A far greater drop marks the cut.
// The mean is taken over as many later drops as lie before, since it drifts along the curve.
function clearGap(logs) {
  const FEWEST = 10, MARGIN = 6;
  const drops = logs.slice(1).map((next, i) => (i + 1) * (logs[i] - next));
  const sums = [0];
  drops.forEach((drop, i) => sums.push(sums[i] + drop));
  let found = 0, widest = 0;
  for (let count = 1; 2 * count <= drops.length; count++) {
    const end = Math.min(count + Math.max(count, FEWEST), drops.length);
    const mean = (sums[end] - sums[count]) / (end - count), drop = drops[count - 1];
    const clear = drop > mean * (Math.log(drops.length) + MARGIN) && drop / count > 0.1;
    if (clear && drop > widest) [found, widest] = [count, drop];
  }
  return found;
}

// The scores before the one that lies farthest below the line from the first to the last.
function knee(logs) {
  const last = logs.length - 1, slope = (logs[last] - logs[0]) / last;
  let found = 0, deepest = 0;
  for (let i = 1; i < last; i++) {
    const depth = logs[0] + slope * i - logs[i];
    if (depth > deepest) [found, deepest] = [i, depth];
  }
  return found;
}

// The shortest number that is at least `low` and below `high`, as a value for --min-score.
function thresholdBetween(low, high) {
  const middle = Number.isFinite(high) ? low / 2 + high / 2 : low;
  for (let digits = 1; digits < 17; digits++) {
    const rounded = Number(middle.toPrecision(digits));
    if (rounded >= low && rounded < high) return rounded;
  }
  return low;
}
