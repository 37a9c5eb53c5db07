use crate::fixture::{FixtureRun, TinyProject};

const FILE: &str = "src/test/java/calc/CalcTest.java";
const ALL: [&str; 3] = ["fail calc.CalcTest.bad", "pass calc.CalcTest.good", "skip calc.CalcTest.later"];

fn tests(good: &str) -> String {
    format!(
        "package calc; import org.junit.*;
        public class CalcTest {{
            @Test public void good() {{ {good} }}
            @Test public void bad() {{ Assert.assertEquals(1, 2); }}
            @Test @Ignore public void later() {{}}
        }}"
    )
}

/// Returns the run in which a test ends the JVM.
fn try_build(project: &TinyProject, command: &str, unbuilt: &str) -> FixtureRun {
    project.write(FILE, &tests(""));
    project.run(command).has(&ALL).explains(&ALL[0][5..], None, &["expected:<1>", "CalcTest.java:4"]);
    // The reports of the run before are still there.
    project.write(FILE, &tests("two();"));
    project.run(command).has(&[&format!("load {unbuilt}"), "incomplete"]).explains(unbuilt, None, &["two()"]);
    project.write(FILE, &tests("System.exit(0);"));
    project.run(command)
}

/// With the plugins and the JUnit that Debian packages.
#[test]
#[ignore = "needs the real runner"]
fn maven() {
    let manifest = "<project><modelVersion>4.0.0</modelVersion>
        <groupId>example</groupId><artifactId>calc</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        </project>";
    let project = TinyProject::new(&[("pom.xml", manifest), (FILE, "")]);
    try_build(
        &project,
        &format!("{} --offline --settings /etc/maven/settings-debian.xml", project.found()),
        "calc",
    )
    .is_incomplete();
}

#[test]
#[ignore = "needs the real runner"]
fn gradle() {
    let manifest = "apply plugin: 'java'
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    let project = TinyProject::new(&[("build.gradle", manifest), (FILE, "")]);
    let exited = try_build(
        &project,
        &format!("{} --offline --gradle-user-home .home", project.found()),
        ":compileTestJava",
    );
    // Gradle calls this build a success, so only the tests that no longer pass give it away.
    assert!(exited.run.unwrap().tests.values().all(|test| test.outcome != crate::TestOutcome::Passed));
}
