import { BufferGeometry, CatmullRomCurve3, Float32BufferAttribute, Vector3 } from "three";

const RINGS_PER_SECTION = 3;

/** A cross-section: its height, its half-widths along X and Z, and how far forward its centre is. */
export type Section = [y: number, halfX: number, halfZ: number, forward?: number];

/**
 * A smooth shell round the Y axis through these sections, from the lowest up. One of no width closes an end.
 * A `squareness` of 2 gives ellipses, and more gives rounded boxes.
 */
export function loft(sections: Section[], squareness = 2, sides = 20): BufferGeometry {
  const rings = RINGS_PER_SECTION * (sections.length - 1);
  const curve = (point: (section: Section) => Vector3) =>
    new CatmullRomCurve3(sections.map(point), false, "catmullrom").getPoints(rings);
  const sizes = curve(([y, halfX, halfZ]) => new Vector3(halfX, y, halfZ));
  const centres = curve(([, , , forward]) => new Vector3(0, 0, forward ?? 0));
  const square = (value: number) => Math.sign(value) * Math.abs(value) ** (2 / squareness);

  const positions: number[] = [];
  const triangles: number[] = [];
  for (const [ring, size] of sizes.entries()) {
    for (let side = 0; side < sides; side++) {
      const angle = (2 * Math.PI * side) / sides;
      positions.push(
        size.x * square(Math.sin(angle)),
        size.y,
        size.z * square(Math.cos(angle)) + (centres[ring]?.z ?? 0),
      );
      const here = ring * sides + side;
      const next = ring * sides + ((side + 1) % sides);
      if (ring < rings) triangles.push(here, next, next + sides, here, next + sides, here + sides);
    }
  }
  const geometry = new BufferGeometry().setAttribute("position", new Float32BufferAttribute(positions, 3));
  geometry.setIndex(triangles).computeVertexNormals();
  return geometry;
}
