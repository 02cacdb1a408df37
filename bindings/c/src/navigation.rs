//! The toolkit's paths.

use framelock_toolkit::navigation::{Budget, NavGrid, NavMesh, Obstacles, PathEnd};

use crate::error::{fl_result, guard, invalid};
use crate::handles::Handles;
use crate::math::{fixed, fl_fixed, fl_vec2};
use crate::pointers::{Buffer, Out, slice};
use crate::queries::fl_shape;

/// Where agents of one radius can walk. It does not change, so keep it with the assets. Any number of
/// threads may use it at once.
pub type fl_map = u64;

static MAPS: Handles<Map> = Handles::new("a map");

enum Map {
    Mesh(NavMesh),
    Grid(Box<NavGrid>),
}

/// Where a path leads.
#[repr(C)]
pub enum fl_path_end {
    /// To the goal.
    FL_PATH_GOAL = 0,
    /// The goal cannot be reached, so to the nearest point that can.
    FL_PATH_NEAREST = 1,
    /// The budget ran out, so only part of the way, or nowhere.
    FL_PATH_OUT_OF_BUDGET = 2,
}

/// Makes a map of the area between two corners: a navigation mesh if `cell_size` is 0, and else a grid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_map_new(
    min: fl_vec2,
    max: fl_vec2,
    obstacles: *const fl_shape,
    count: usize,
    radius: fl_fixed,
    cell_size: fl_fixed,
    map: *mut fl_map,
) -> fl_result {
    guard(|| unsafe {
        let (out, mut area) =
            (Out::new(map, "map")?, Obstacles::new(min.into(), max.into()).map_err(invalid)?);
        for shape in slice(obstacles, count, "obstacles")? {
            area.insert(shape.read()?);
        }
        out.set(MAPS.insert(match cell_size {
            0 => Map::Mesh(NavMesh::new(area, fixed(radius))),
            _ => Map::Grid(
                NavGrid::new(area, fixed(radius), fixed(cell_size)).map_err(invalid)?.into(),
            ),
        }))
    })
}

/// Frees it.
#[unsafe(no_mangle)]
pub extern "C" fn fl_map_free(map: fl_map) -> fl_result {
    guard(|| MAPS.free(map))
}

/// Gives a path's waypoints, without its start. The search takes its steps from `*budget`, unless that is
/// null or the call fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_map_path(
    map: fl_map,
    from: fl_vec2,
    to: fl_vec2,
    budget: *mut u32,
    waypoints: *mut fl_vec2,
    capacity: usize,
    count: *mut usize,
    end: *mut fl_path_end,
) -> fl_result {
    guard(|| unsafe {
        let (buffer, end) = (Buffer::new(waypoints, capacity, count)?, Out::new(end, "end")?);
        let mut steps = budget.as_ref().map_or(Budget::unlimited(), |&it| Budget::new(it));
        let path = match &*MAPS.get(map)? {
            Map::Mesh(mesh) => mesh.path(from.into(), to.into(), &mut steps),
            Map::Grid(grid) => grid.path(from.into(), to.into(), &mut steps),
        };
        buffer.fill(path.waypoints().map(fl_vec2::from))?;
        budget.as_mut().into_iter().for_each(|it| *it = steps.remaining());
        end.set(match path.end() {
            PathEnd::Goal => fl_path_end::FL_PATH_GOAL,
            PathEnd::OutOfBudget => fl_path_end::FL_PATH_OUT_OF_BUDGET,
            _ => fl_path_end::FL_PATH_NEAREST,
        })
    })
}

/// Gives whether a circle can go straight between two points. With a radius of 0 that is the line of sight.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fl_map_is_clear(
    map: fl_map,
    from: fl_vec2,
    to: fl_vec2,
    radius: fl_fixed,
    is_clear: *mut bool,
) -> fl_result {
    guard(|| {
        let (map, out) = (MAPS.get(map)?, unsafe { Out::new(is_clear, "is_clear") }?);
        let area = match &*map {
            Map::Mesh(mesh) => mesh.obstacles(),
            Map::Grid(grid) => grid.obstacles(),
        };
        out.set(match radius {
            0 => area.line_of_sight(from.into(), to.into()),
            _ => area.is_clear(from.into(), to.into(), fixed(radius)),
        })
    })
}
