const MAGIC = 0x46546c67; // "glTF", little-endian
const HEADER_BYTES = 12; // the magic, the version, and the whole file's length
const LENGTH_AT = 8;

/** Whether a file begins as binary glTF, which every VRM is, and has as many bytes as it says. */
export function checkGlb(data: ArrayBuffer): "whole" | "cut off" | "foreign" {
  const header = new DataView(data);
  if (data.byteLength < 4 || header.getUint32(0, true) !== MAGIC) return "foreign";
  return data.byteLength < HEADER_BYTES || data.byteLength < header.getUint32(LENGTH_AT, true) ? "cut off" : "whole";
}
