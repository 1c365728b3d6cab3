// Suggests where to cut a descending list of scores.
//
// In a smooth tail, the drop in log score after rank r, times r, is about exponential with a steady
// mean. Scores stand out where these drops are far greater than the ones that follow. Those are
// taken over as many ranks as lie before, since the mean drifts along the curve.

/* exported FEWEST_LATER, suggestCut, thresholdBetween */

const FEWEST_LATER = 10; // drops

// How many scores to keep, and why; null if none stands out.
function suggestCut(scores) {
  const first = scores.findIndex(Number.isFinite);
  if (first > 0) return {count: first, reason: "where the scores become finite"};
  const logs = scores.filter((score) => score > 0).map(Math.log);
  if (first < 0 || !logs.length) return null;
  const drops = logs.slice(1).map((next, i) => (i + 1) * (logs[i] - next));
  const gap = logs.length < 4 ? 0 : clearGap(drops), steep = steepHead(drops);
  if (gap) return {count: gap, reason: "at a clear gap"};
  const bend = steep && knee(logs.slice(0, laterEnd(drops, steep) + 1));
  if (bend) return {count: bend, reason: "where the curve flattens"};
  return 2 * logs.length < scores.length ? {count: logs.length, reason: "where the scores become 0"}
                                         : null;
}

function laterEnd(drops, count) {
  return Math.min(count + Math.max(count, FEWEST_LATER), drops.length);
}

// Gives a function for the mean of values [first, end).
function means(values) {
  const sums = [0];
  values.forEach((value, i) => sums.push(sums[i] + Number(value)));
  return (first, end) => (sums[end] - sums[first]) / (end - first);
}

// Gives a function that says whether most of the scores that follow the first `count` tie. Such
// scores fall in steps, even in noise.
function tieTest(drops) {
  const tied = means(drops.map((drop) => drop < 1e-9));
  return (count) => tied(count, laterEnd(drops, count)) > 0.5;
}

// The greatest of m ordinary drops is near ln m times their mean. Of several gaps, a wide one
// counts for more than a late one.
function clearGap(drops) {
  const MARGIN = 6, mean = means(drops), tiesFollow = tieTest(drops);
  const most = Math.max(drops.length / 2, Math.min(drops.length - FEWEST_LATER, 2 * FEWEST_LATER));
  let found = 0, widest = 0;
  for (let count = 1; count <= most; count++) {
    const drop = drops[count - 1], later = mean(count, laterEnd(drops, count));
    const ratio = Math.exp(drop / count), width = drop / Math.sqrt(count);
    const clear = ratio > 3 || (drop > later * (Math.log(drops.length) + MARGIN) &&
                                ratio > (tiesFollow(count) ? 2.1 : 1.1));
    if (clear && width > widest) [found, widest] = [count, width];
  }
  return found;
}

// The number of top scores that fall most steeply for their number, or 0 if none fall steeply.
function steepHead(drops) {
  const mean = means(drops), tiesFollow = tieTest(drops);
  let found = 0, steepest = 1;
  for (let count = 1; count <= drops.length - FEWEST_LATER; count++) {
    const steepness = mean(0, count) / mean(count, laterEnd(drops, count)) / (3 + 6 / count);
    if (steepness > steepest && mean(0, count) > 0.1 && !tiesFollow(count))
      [found, steepest] = [count, steepness];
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
