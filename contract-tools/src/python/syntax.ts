/** Text as Python source. Whatever it holds, it stays inside its quotes. */

const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if import in is
  lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** Whether a field can be declared in a class. A leading `__` would be mangled there, and the rest would hide a type. */
export function isFieldName(name: string): boolean {
  return /^[a-z]\w*$/.test(name) && !KEYWORDS.has(name) && !/^(str|int|float|bool|list|dict)$/.test(name);
}

export function pythonString(text: string): string {
  const escape = (char: string): string => {
    const point = char.codePointAt(0) as number;
    return point > 0xffff
      ? `\\U${point.toString(16).padStart(8, '0')}`
      : `\\u${point.toString(16).padStart(4, '0')}`;
  };
  return `"${text.replace(/["\\]/g, '\\$&').replace(/[\p{C}\u2028\u2029]/gu, escape)}"`;
}

export function docstring(text: string): string {
  return `""${pythonString(text.replace(/\s+/g, ' ').trim())}""`;
}

export function pythonValue(value: string | number | boolean | null | undefined): string {
  if (typeof value === 'string') return pythonString(value);
  return typeof value === 'number'
    ? String(value)
    : value === true
      ? 'True'
      : value === false
        ? 'False'
        : 'None';
}
