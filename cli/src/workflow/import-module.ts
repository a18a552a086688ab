/** In a file of its own beside the bundle, which runs as a script and so has no `import()`. */
export function importModule(url: string): Promise<Record<string, unknown>> {
  return import(url);
}
