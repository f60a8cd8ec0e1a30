// Lists of topic patterns, seen as one level for each column of the grid. A column is a topic or a pattern itself.

/** @typedef {'none' | 'read' | 'write'} Level */

/** Whether every topic that `inner` stands for is one that `pattern` does. @param {string} pattern @param {string} inner */
function covers(pattern, inner) {
  return pattern.endsWith('*') ? inner.startsWith(pattern.slice(0, -1)) : pattern === inner;
}

/** @param {Rights} rights @param {string} column @returns {Level} */
export function levelOf({ read, write }, column) {
  if (write.some((pattern) => covers(pattern, column))) return 'write';
  return read.some((pattern) => covers(pattern, column)) ? 'read' : 'none';
}

/**
 * The rights with one column at another level. There are no exceptions to a pattern, so a wider one that gives too
 * much is replaced by the other columns under it; `dropped` names such patterns.
 * @param {Rights} rights @param {string} column @param {Level} level @param {string[]} columns
 */
export function withLevel(rights, column, level, columns) {
  /** @type {string[]} */
  const dropped = [];
  /** @param {string[]} patterns */
  const without = (patterns) => patterns.flatMap((pattern) => {
    if (!covers(pattern, column)) return [pattern];
    if (pattern === column) return [];
    dropped.push(pattern);
    return columns.filter((other) => covers(pattern, other) && !covers(other, column) && !covers(column, other));
  });
  const write = level === 'write' ? [...rights.write, column] : without(rights.write);
  // What could be written can still be read, where that does not include the column.
  const readable = [...rights.read, ...dropped.filter(() => level === 'read'), ...(level === 'read' ? [column] : [])];
  const read = level === 'none' ? without(rights.read) : readable;
  return { read: simplest(read, write), write: simplest(write, []), dropped: [...new Set(dropped)] };
}

/** @param {string[]} patterns @param {string[]} implied */
function simplest(patterns, implied) {
  const distinct = [...new Set(patterns)];
  return distinct.filter((pattern) => !implied.some((other) => covers(other, pattern))
    && !distinct.some((other) => other !== pattern && covers(other, pattern)));
}
